"""Files as recorders and cameras really write them. Each must give the clean file's frames."""

import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest

from benchmarks.common import a_stage
from gaitid.workers.bus.messages import Cycle, Frame, TrackStart
from gaitid.workers.capture.framing import frame_of
from gaitid.workers.capture.recordings import open_recording
from gaitid.workers.capture.replay import replay
from gaitid.workers.capture.settings import CameraSettings
from tests.scenes import a_pass, analysed, filmed, of_type

FPS, COUNT = 10, 40
_Y, _X = np.mgrid[:48, :64]
CLEAN = np.array([128 + 100 * np.sin((_X + n) / 14) * np.cos(_Y / 11) for n in range(COUNT)]).astype(np.uint8)
H264 = "-c:v libx264 -crf 8 -pix_fmt yuv420p -g 10"
B_FRAMES = f"{H264} -bf 3 -b_strategy 0"


def encode(name, options, frames=CLEAN, form="gray"):
    source = f"-f rawvideo -pix_fmt {form} -s 64x48 -r {FPS} -i -"
    subprocess.run(
        f"ffmpeg -v error -y {source} {options} {name}".split(), input=frames.tobytes(), check=True
    )


def read(name, **settings):
    remarks = []
    frames = of_type(list(replay("a", CameraSettings(source=name, **settings), 0.0, remarks.append)), Frame)
    return np.array([each.time_s for each in frames]), np.array([each.pixels for each in frames]), remarks


def assert_clean(name, **settings):
    times_s, pixels, remarks = read(name, **settings)
    assert np.allclose(times_s, np.arange(COUNT) / FPS, atol=0.01) and not remarks
    assert np.corrcoef(pixels.ravel(), CLEAN.ravel())[0, 1] > 0.99


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("bare.h264", H264),
        ("bare.hevc", "-c:v libx265 -x265-params log-level=none -crf 8"),
        ("b-frames.avi", B_FRAMES),
        ("b-frames.asf", B_FRAMES),
        ("sound.mkv", f"-f lavfi -i sine=d=7 {H264}"),
        ("late.mkv", f"{H264} -output_ts_offset 30"),
        ("late.mts", f"{H264} -output_ts_offset 30"),
        ("squeezed.mp4", f"-vf scale=32:48,setsar=2 {H264}"),
        ("interlaced.mp4", f"-vf setfield=tff {H264} -flags +ilme+ildct"),
    ],
)
def test_an_intact_video(name, options):
    encode(name, options)
    assert_clean(name)


def copy(source, target):
    subprocess.run(["ffmpeg", "-v", "error", "-i", source, "-c", "copy", target], check=True)


def test_b_frames_that_were_copied_out_of_an_avi_keep_their_pace():
    encode("recorder.avi", B_FRAMES)
    copy("recorder.avi", "copy.mp4")
    # The first step is taken before anything shows that the stamps are shuffled.
    assert np.allclose(np.diff(read("copy.mp4")[0])[1:], 1 / FPS, atol=0.01)


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "avi", "asf"])
def test_a_variable_rate_keeps_its_times(suffix):
    encode(f"gap.{suffix}", f"-vf select='not(between(n,12,20))' -fps_mode vfr {B_FRAMES}")
    assert np.allclose(read(f"gap.{suffix}")[0], np.r_[:12, 21:COUNT] / FPS, atol=0.01)


def test_joined_files_run_on():
    encode("part.ts", f"-vf select='not(between(n,12,20))' -fps_mode vfr {B_FRAMES}")
    Path("joined.ts").write_bytes(3 * Path("part.ts").read_bytes())
    numbers = np.r_[:12, 21:COUNT] + COUNT * np.arange(3)[:, None]
    assert np.allclose(read("joined.ts")[0], numbers.ravel() / FPS, atol=0.01)


def test_a_video_that_states_no_rate_has_that_of_its_frames():
    uneven = "-vf settb=1/1000,setpts=N*100+random(0)*20 -fps_mode passthrough -enc_time_base 1/1000"
    encode("uneven.asf", f"{uneven} -c:v wmv2")
    assert open_recording(Path("uneven.asf")).fps == pytest.approx(FPS, rel=0.1)


def test_pixel_aspect_where_the_source_does_not_state_it():
    np.save("squeezed.npy", CLEAN[:, :, ::2])
    assert_clean("squeezed.npy", fps=FPS, pixel_aspect=2)


def test_a_video_that_was_cut_without_coding_it_again():
    encode("whole.mp4", H264)
    subprocess.run(
        ["ffmpeg", "-v", "error", "-ss", "1.5", "-i", "whole.mp4", "-c", "copy", "cut.mp4"], check=True
    )
    _, pixels, remarks = read("cut.mp4")
    assert np.abs(pixels.astype(int) - CLEAN[15:]).mean() < 2 and not remarks


def test_damage_and_a_missing_end_are_read_past_and_told():
    encode("whole.avi", "-c:v mjpeg -q:v 2")
    pieces = Path("whole.avi").read_bytes().split(b"\xff\xd8")
    pieces[9] = bytes(len(pieces[9]) - 8) + pieces[9][-8:]
    Path("damaged.avi").write_bytes(b"\xff\xd8".join(pieces[:30]))
    times_s, _, remarks = read("damaged.avi")
    assert (
        len(times_s) == 28
        and times_s[-1] == pytest.approx(2.8)
        and "damaged" in remarks[0]
        and "truncated" in remarks[1]
    )


@pytest.mark.parametrize(("bits", "codec"), [(10, "ffv1"), (12, "ffv1"), (14, "rawvideo"), (16, "png")])
def test_deep_grey_keeps_its_counts(bits, codec):
    counts = (2 ** (bits - 1) + CLEAN.astype(np.uint16) // 4).astype(np.uint16)
    encode("deep.nut", f"-c:v {codec}", counts, f"gray{bits}le")
    assert np.array_equal(read("deep.nut")[1], counts)


@pytest.mark.parametrize(
    "palette", [cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_RAINBOW, cv2.COLORMAP_INFERNO]
)
def test_a_palette_is_undone(palette):
    encode("colour.mp4", H264, np.array([cv2.applyColorMap(frame, palette) for frame in CLEAN]), "bgr24")
    assert_clean("colour.mp4")


@pytest.mark.parametrize("coldest", [-30, 20, 290])
def test_temperatures(coldest):
    degrees = coldest + CLEAN / np.float32(50)
    np.save("degrees.npy", degrees.astype(float))
    cv2.imwritemulti("degrees.tif", list(degrees))
    for name in ("degrees.npy", "degrees.tif"):
        assert_clean(name, fps=FPS)
    assert "30 a second was assumed" in read("degrees.tif")[2][0]


@pytest.mark.parametrize(
    "name_of",
    [
        lambda n: f"{1_700_000_000.3 + n / FPS:.1f}",
        lambda n: f"cam2_{1_700_000_000_300 + 100 * n}",
        lambda n: f"{1_700_000_000 + n // FPS}_{n % FPS * 10**8}",
        lambda n: f"20270102-1007{15 + n // FPS}-{n % FPS + 1:02}",
        lambda n: f"2027-01-02T10.07.{15 + n // FPS}.{n % FPS * 100:03}Z",
    ],
)
def test_stills_that_are_named_by_their_time(name_of):
    for index, frame in enumerate(CLEAN):
        cv2.imwrite(f"{name_of(index)}.png", frame)
    assert_clean(".")


def test_inverted_masks_give_the_same_cycles():
    masks = 255 * np.array(filmed([a_pass()], fps=FPS)[1], np.uint8)
    plain, inverted = (of_type(analysed(each, FPS, segmented=True)[0], Cycle) for each in (masks, ~masks))
    assert plain and [each.silhouettes.tobytes() for each in plain] == [
        each.silhouettes.tobytes() for each in inverted
    ]


def test_a_large_picture_is_scaled_down_but_masks_stay_in_the_cameras_pixels():
    def walkers(area):
        stage, settings, starts = a_stage(kind="silhouettes", area=area), CameraSettings(source="a"), []
        for index, mask in enumerate(masks):
            frame = frame_of("a", index / FPS, cv2.resize(mask, (1920, 1440)), settings, 1.0)
            starts += of_type(stage.process(frame), TrackStart)
        assert frame.pixels.shape == (720, 960) and frame.size_px == (1920, 1440)
        return len(starts)

    masks = 255 * np.array(filmed([a_pass()], fps=FPS)[1][:30], np.uint8)
    assert [walkers([(0, top), (1920, top), (1920, top + 800), (0, top + 800)]) for top in (0, 800)] == [0, 1]


def test_a_title_that_is_not_utf_8():
    encode("titled.mkv", f"{H264} -metadata title=caf\udce9")
    assert_clean("titled.mkv")
