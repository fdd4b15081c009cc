"""HLS and other video over HTTP: all of it is verified, none of it goes astray, and its times are right."""

import itertools
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from gaitid.workers.capture.live import live_frames
from gaitid.workers.capture.settings import CameraSettings
from gaitid.workers.common.errors import CameraLost
from tests.web_camera import WebCamera, make_certificate

FPS, COUNT = 50, 20
HLS = "-c:v libx264 -g 5 -f hls -hls_time 0.1 -hls_list_size 0"
ENCRYPTED = f"{HLS} -hls_enc 1 -hls_enc_key 0123456789abcdef -hls_enc_key_url secret.key"


def encode(name, options, fps=FPS, count=COUNT):
    source = f"-f lavfi -i testsrc=s=64x48:r={fps} -frames:v {count} -pix_fmt yuv420p"
    subprocess.run(f"ffmpeg -v error -y {source} {options} {name}".split(), check=True)


def watch(source, **settings):
    """Its frames, and why they ended."""
    frames = []
    with pytest.raises(CameraLost) as lost:
        frames.extend(live_frames("a", CameraSettings(source=source, **settings)))
    return frames, str(lost.value)


def count_frames(source, **settings):
    return len(watch(source, **settings)[0])


def point_playlist_at(prefix, suffix=".ts"):
    playlist = Path("live.m3u8")
    playlist.write_text(re.sub(rf"\w+\{suffix}", rf"{prefix}/\g<0>", playlist.read_text()))


@pytest.mark.parametrize(
    "options",
    [
        HLS,
        ENCRYPTED,
        f"{HLS} -hls_segment_type fmp4",
        f"{HLS} -hls_flags single_file",
        f"{HLS} -hls_segment_type fmp4 -hls_flags single_file",
    ],
    ids=["plain", "encrypted", "mp4", "ranges", "mp4 ranges"],
)
@pytest.mark.parametrize(("is_secure", "login"), [(False, "digest"), (True, "basic")])
def test_hls_plays_with_a_login(options, is_secure, login):
    encode("live.m3u8", options)
    certificate = make_certificate("own.pem") if is_secure else None
    with WebCamera(certificate, login) as camera:
        assert count_frames(f"{camera.url_with_login}/live.m3u8", certificate=certificate) == COUNT
        assert "password" in watch(f"{camera.url}/live.m3u8", certificate=certificate)[1]


@pytest.mark.parametrize("suffix", [".ts", ".key"])
@pytest.mark.parametrize(
    ("elsewhere", "cause"),
    [("trusted", "hung up"), ("unknown", "not trusted"), ("misnamed", "not trusted"), ("plain", "to http")],
)
def test_every_segment_and_key_is_verified(suffix, elsewhere, cause):
    encode("live.m3u8", ENCRYPTED)
    authority = make_certificate("authority.pem")
    certificates = {
        "trusted": make_certificate("trusted.pem", "127.0.0.1", authority),
        "unknown": make_certificate("unknown.pem", "127.0.0.1"),
        "misnamed": make_certificate("misnamed.pem", "another", authority),
        "plain": None,
    }
    with WebCamera(certificates["trusted"]) as camera, WebCamera(certificates[elsewhere]) as other:
        point_playlist_at(other.url, suffix)
        frames, given = watch(f"{camera.url}/live.m3u8", certificate=authority)
    assert cause in given
    assert bool(frames) == bool(other.requests) == (elsewhere == "trusted")


def test_a_playlist_cannot_name_a_local_file():
    encode("live.m3u8", HLS)
    point_playlist_at(Path.cwd().as_uri())
    Path("list.txt").write_text("ffconcat version 1.0\nfile live0.ts\n")
    with WebCamera() as camera:
        assert count_frames(f"{camera.url}/live.m3u8") == count_frames(f"{camera.url}/list.txt") == 0


def test_the_login_goes_only_to_the_camera():
    encode("live.m3u8", HLS)
    with WebCamera(login="basic") as camera, WebCamera(login="basic") as other:
        point_playlist_at(other.url)
        watch(f"{camera.url_with_login}/live.m3u8")
    assert {login for _, login in other.requests} == {None}


@pytest.mark.parametrize(("name", "options"), [("live.m3u8", HLS), ("live.ts", "-c:v libx264")])
def test_a_redirect_may_lead_up_to_https_but_not_down(name, options):
    encode(name, options)
    with WebCamera() as plain, WebCamera(make_certificate("own.pem"), "basic") as secure:
        plain.redirects["/up"], secure.redirects["/down"] = f"{secure.url}/{name}", f"{plain.url}/{name}"
        assert "to http" in watch(f"{secure.url_with_login}/down", certificate="own.pem")[1]
        assert not plain.requests
        assert "not trusted" in watch(f"{plain.url_with_login}/up")[1]
        assert count_frames(f"{plain.url_with_login}/up", certificate="own.pem") == COUNT


def test_segments_are_sought_beside_a_playlist_that_has_moved():
    Path("moved").mkdir()
    encode("moved/live.m3u8", HLS)
    Path("main.m3u8").write_text("#EXTM3U\r\n#EXT-X-STREAM-INF:BANDWIDTH=1000\r\nlive.m3u8\r\n")
    with WebCamera() as camera:
        camera.redirects["/live.m3u8"] = "/moved/live.m3u8"
        assert count_frames(f"{camera.url}/main.m3u8") == COUNT


def test_a_live_playlist_keeps_going_past_a_lost_segment():
    def playlist(newest):
        head = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:{newest - 1}\n"
        return (head + "".join(f"#EXTINF:0.1,\nlive{n}.ts\n" for n in (newest - 1, newest))).encode()

    encode("live.m3u8", HLS, count=40)
    Path("live4.ts").unlink()
    with WebCamera(make_certificate("own.pem"), "digest") as camera:
        camera.pages["/now"] = itertools.chain(map(playlist, range(1, 8)), [playlist(7) + b"#EXT-X-ENDLIST"])
        assert count_frames(f"{camera.url_with_login}/now", certificate="own.pem") == 35


def test_time_runs_forward_through_a_long_segment():
    encode("live.m3u8", "-c:v libx264 -f hls -hls_time 4", fps=10, count=25)
    with WebCamera() as camera:
        frames, _ = watch(f"{camera.url}/live.m3u8")
    assert len(frames) == 25 and np.diff([frame.time_s for frame in frames]).min() > 0


@pytest.mark.parametrize("scheme", ["http", "https", "rtsps"])
def test_no_proxy_is_taken_from_the_environment(scheme, monkeypatch):
    encode("live.m3u8", HLS)
    certificate = None if scheme == "http" else make_certificate("own.pem")
    with WebCamera(certificate, "basic") as camera, WebCamera() as proxy:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url)
        monkeypatch.delenv("no_proxy", raising=False)
        source = re.sub("^https?", scheme, camera.url_with_login)
        count = count_frames(f"{source}/live.m3u8", certificate=certificate)
    assert not proxy.connections
    assert count == (0 if scheme == "rtsps" else COUNT)  # the web server does not speak RTSP


@pytest.mark.parametrize("name", ["live.avi", "live.asf"])
def test_b_frames_come_in_order_of_time(name):
    encode(name, "-c:v libx264 -bf 3 -b_strategy 0")
    with WebCamera() as camera:
        frames, _ = watch(f"{camera.url}/{name}")
    assert len(frames) == COUNT and np.diff([frame.time_s for frame in frames]).min() > 0


def test_a_rig_of_two_streams_that_state_no_rate_gives_pairs():
    encode("live.asf", "-c:v wmv2", fps=25, count=40)
    with WebCamera() as camera:
        source = f"{camera.url}/live.asf"
        frames, _ = watch(source, right_source=source, rig="rig.yaml")
    assert len(frames) >= 20
