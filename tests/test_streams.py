import signal
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import cv2
import pytest

from benchmarks.common import frames_of
from service.lab.demo import free_port
from tests.harness import wait_for


@pytest.fixture
def mjpeg_url(site):
    """A camera that sends one walk as motion JPEG, then hangs up."""
    images = [
        cv2.imencode(".jpg", frame)[1].tobytes()
        for frame in frames_of(site / "enroll/person-01/walk-1/thermal.mp4")
    ]

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            start_s = time.monotonic()
            for index, image in enumerate(images):
                time.sleep(max(0, start_s + index / 30 - time.monotonic()))
                head = f"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: {len(image)}\r\n\r\n"
                self.wfile.write(head.encode() + image + b"\r\n")

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://admin:s3cret@127.0.0.1:{server.server_port}/video"
        server.shutdown()


def test_an_http_stream_is_recognised_and_reopened_without_logging_its_password(
    mjpeg_url, store, start_service
):
    service = start_service({"a": {"source": mjpeg_url}})
    wait_for(lambda: service.events(person="person-01"))
    wait_for(lambda: service.log("camera lost") and len(service.log("camera opened")) > 1)
    assert "s3cret" not in service.log_path.read_text()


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
