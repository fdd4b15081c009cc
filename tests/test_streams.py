import base64
import signal
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np
import pytest

from benchmarks.common import frames_of
from gaitid.service.lab.demo import free_port
from gaitid.workers.capture.live import live_frames
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.capture.streams import with_quoted_login
from gaitid.workers.common.errors import InputError
from tests.harness import wait_for

PASSWORD = "18502#s3cret/?@%"


@contextmanager
def mjpeg_camera(frames, fps, certificate=None):
    """It sends these once, as motion JPEG, then hangs up. Yields its port."""
    images = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in frames]
    login = "Basic " + base64.b64encode(f"localhost:{PASSWORD}".encode()).decode()

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            status = 404 if self.path != "/video" else 200 if self.headers["Authorization"] == login else 401
            self.send_response(status)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            start_s = time.monotonic()
            for index, image in enumerate(images if status == 200 else []):
                time.sleep(max(0, start_s + index / fps - time.monotonic()))
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(image)}\r\n\r\n"
                self.wfile.write(head.encode() + image + b"\r\n")

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, f"{certificate}.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


def outcome_of(source, **settings):
    try:
        return next(live_frames("a", CameraSettings(source=source, **settings))).size_px
    except InputError as error:
        return str(error)


@pytest.mark.long
def test_a_slow_stream_with_no_times_is_recognised_and_reopened_without_logging_its_password(
    site, store, start_service
):
    with mjpeg_camera(frames_of(site / "enroll/person-01/walk-1/thermal.mp4")[::3], 10) as port:
        service = start_service({"a": {"source": f"http://localhost:{PASSWORD}@127.0.0.1:{port}/video"}})
        wait_for(lambda: service.events(person="person-01"))
        wait_for(lambda: service.log("camera lost") and len(service.log("camera opened")) > 1)
    assert "s3cret" not in service.log_path.read_text()


def test_each_failure_to_open_has_its_own_cause():
    with mjpeg_camera(np.zeros((20, 32, 48), np.uint8), 100) as port:
        assert outcome_of(f"HTTP://localhost:{quote(PASSWORD, safe='')}@127.0.0.1:{port}/video") == (48, 32)
        assert "password" in outcome_of(f"http://localhost:wrong@127.0.0.1:{port}/video")
        assert "path" in outcome_of(f"http://localhost:{PASSWORD}@127.0.0.1:{port}/other")
    assert "refuses the connection" in outcome_of(f"http://127.0.0.1:{port}/video")
    assert with_quoted_login("http://camera:80/video?user=a@b") == "http://camera:80/video?user=a@b"


def test_tls_is_verified_and_a_cameras_own_certificate_can_be_trusted():
    for name in ("own.pem", "other.pem"):
        request = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=camera -out {name}"
        subprocess.run(
            ["openssl", *request.split(), "-keyout", f"{name}.key"], check=True, capture_output=True
        )
    with mjpeg_camera(np.zeros((20, 32, 48), np.uint8), 100, "own.pem") as port:
        source = f"https://localhost:{PASSWORD}@127.0.0.1:{port}/video"
        assert "not trusted" in outcome_of(source) and "not trusted" in outcome_of(
            source, certificate="other.pem"
        )
        assert outcome_of(source, certificate="own.pem") == (48, 32)


@pytest.mark.long
def test_an_rtsp_server_that_is_killed_or_stalls_is_found_again(start_service):
    probe = ["/usr/bin/python3", "-c", "import gi; gi.require_version('GstRtspServer', '1.0')"]
    if not Path(probe[0]).exists() or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("GStreamer's RTSP server is not installed")
    command = [probe[0], Path(__file__).with_name("rtsp_server.py"), str(port := free_port())]
    server = subprocess.Popen(command)
    try:
        service = start_service({"a": {"source": f"rtsp://admin:s3cret@127.0.0.1:{port}/camera"}})
        wait_for(lambda: service.health().get("cameras", {}).get("a", {}).get("state") == "ok")
        server.send_signal(signal.SIGSTOP)
        wait_for(lambda: service.health()["problems"] == {"camera a": "no frames"})
        server.kill()
        server.wait()
        server = subprocess.Popen(command)
        wait_for(lambda: len(service.log("camera opened")) == 2 and service.health()["state"] == "ok")
        assert "s3cret" not in service.log_path.read_text()
    finally:
        server.kill()
        server.wait()
