"""YUV4MPEG2 through pipes and files. Frames are packed and unpacked here, or by ffmpeg."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from pathlib import Path
from subprocess import PIPE

import nibabel as nib
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import color

import voxmill as vm
from support import DEVICES, assert_same_bits, noise

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="ffmpeg is not installed")

# The rows and columns that share a sample of chroma.
BLOCKS = {"420": (2, 2), "422": (1, 2), "411": (1, 4), "444": (1, 1)}
GREY = noise((3, 9, 13), "uint8")


def layout(space, height, width):
    """The depth of a colour space and the shapes of its planes."""
    depth = int(bits[1]) if (bits := re.search(r"(?:p|mono)(\d+)$", space)) else 8
    if space.startswith("mono"):
        return depth, [(height, width)]
    rows, columns = BLOCKS[space[:3]]
    chroma = (-(-height // rows), -(-width // columns))
    return depth, [(height, width), chroma, chroma] + [(height, width)] * ("alpha" in space)


def random_frames(space, count=3, height=9, width=13):
    depth, shapes = layout(space, height, width)
    rng, dtype = np.random.default_rng(1), "uint8" if depth == 8 else "uint16"
    return [[rng.integers(0, 2**depth, shape, dtype) for shape in shapes] for _ in range(count)]


def pack(frames, space="mono", tags="F25:1", marker="FRAME"):
    frames = [[frame] if isinstance(frame, np.ndarray) else frame for frame in frames]
    height, width = frames[0][0].shape
    data = f"YUV4MPEG2 W{width} H{height} C{space} {tags}\n".encode()
    for k, planes in enumerate(frames):
        data += f"{marker.format(k)}\n".encode() + b"".join(plane.tobytes() for plane in planes)
    return data


def unpack(data):
    """The header's words, and an array tyx for each plane."""
    header, data = data.split(b"\n", 1)
    words = header.decode().split()[1:]
    tags = {word[0]: word[1:] for word in words}
    depth, shapes = layout(tags["C"], int(tags["H"]), int(tags["W"]))
    fields = [(f"plane{k}", "u1" if depth == 8 else "<u2", s) for k, s in enumerate(shapes)]
    frames = np.frombuffer(data, [("marker", "S6"), *fields])
    assert (frames["marker"] == b"FRAME\n").all()
    return words, [frames[name] for name, *_ in fields]


def as_image(frames, space):
    height, width = frames[0][0].shape
    if space.startswith("mono"):
        return np.array(frames)[:, 0]
    rows, columns = BLOCKS[space[:3]]

    def spread(plane):
        return plane.repeat(rows, 0).repeat(columns, 1)[:height, :width]

    return np.array([np.dstack([luma, *map(spread, rest)]) for luma, *rest in frames])


def smooth(frames, sigma):
    return ndimage.gaussian_filter(frames.astype("float64"), (0, sigma, sigma), mode="nearest")


def ffmpeg(arguments, data=b""):
    command = ["ffmpeg", "-v", "error", *shlex.split(arguments)]
    return subprocess.run(command, input=data, stdout=PIPE, check=True).stdout


@pytest.fixture
def start(cli, spawn):
    def start(command, stdin=PIPE, stdout=PIPE):
        return spawn([cli, *shlex.split(command)], stdin=stdin, stdout=stdout, stderr=PIPE)

    return start


@pytest.fixture
def run(start):
    """Gives standard output or, for a command that fails, that and the one line of error."""

    def run(command, data=b"", fails=False):
        process = start(command)
        output, error = process.communicate(data, timeout=60)
        assert (process.returncode, error.count(b"\n")) == (fails, fails), error
        return (output, error.decode()) if fails else output

    return run


SPACES = "mono mono9 mono16 420 420jpeg 420mpeg2 420paldv 420p10 422 422p12 411 444 444p16 444alpha"


@pytest.mark.parametrize("space", SPACES.split())
def test_every_colour_space_is_read_and_written_back(run, space):
    frames = random_frames(space)
    data = pack(frames, space, "A128:117 It F30000:1001 XCOLORRANGE=FULL XMINE=1")
    assert run("read - ! write -", data) == data
    Path("in.y4m").write_bytes(data)
    assert run("read in.y4m ! write -") == data

    image, expected = vm.read("in.y4m"), as_image(frames, space)
    assert image.axes == "tyxc"[: expected.ndim]
    assert_same_bits(image, expected)
    assert_same_bits(image[1:, 3:8, 5:12], expected[1:, 3:8, 5:12])
    assert_same_bits(image[..., -1], expected[..., -1])


@needs_ffmpeg
@pytest.mark.parametrize("pixels", ["gray12le", "yuv420p", "yuv411p", "yuv422p10le"])
def test_what_ffmpeg_writes(run, pixels):
    size = "34x19" if pixels.endswith("le") else "33x19"
    source = f"-f lavfi -i testsrc=size={size}:rate=24000/1001 -frames 2 -pix_fmt {pixels}"
    data = ffmpeg(f"{source} -strict -1 -f yuv4mpegpipe -")
    assert run("read - ! write -", data) == data
    Path("in.y4m").write_bytes(data)
    run("read in.y4m ! write copy.y4m")
    assert Path("copy.y4m").read_bytes() == data
    assert b"0.0417083 s" in run("info in.y4m")


@needs_ffmpeg
def test_between_two_ffmpegs(cli, run):
    ffmpeg("-f lavfi -i testsrc2=size=96x64 -frames 4 -pix_fmt yuv420p in.mp4")
    steps = "median --radius 1 ! gaussian --sigma 2 ! threshold --above 100"
    command = (
        f"ffmpeg -v error -i in.mp4 -f yuv4mpegpipe - | '{cli}' read - ! {steps} ! write - "
        "| ffmpeg -v error -i - -c:v ffv1 out.mkv"
    )
    subprocess.run(["bash", "-o", "pipefail", "-c", command], check=True, env=os.environ)
    _, (luma, *_) = unpack(ffmpeg("-i in.mp4 -f yuv4mpegpipe -"))
    level = smooth(ndimage.median_filter(luma, (1, 3, 3), mode="nearest"), 2)
    seen = np.frombuffer(ffmpeg("-i out.mkv -f rawvideo -pix_fmt rgb24 -"), "u1")
    is_clear = abs(level - 100) > 1e-3
    for channel in seen.reshape(4, 64, 96, 3).transpose(3, 0, 1, 2):
        np.testing.assert_array_equal(channel[is_clear], 255 * (level > 100)[is_clear])


def test_a_blur_keeps_the_colours_and_the_depth(run):
    frames = random_frames("420p10", height=11)
    data = pack(frames, "420p10", "F50:1 Ib A4:3 XCOLORRANGE=LIMITED")
    results = {run(f"--device {d} read - ! gaussian --sigma 1 ! write -", data) for d in DEVICES}
    [(words, planes)] = map(unpack, results)
    assert words == unpack(data)[0]
    full = [smooth(plane, 1) for plane in np.moveaxis(as_image(frames, "420p10"), 3, 0)]
    np.testing.assert_allclose(planes[0], full[0], atol=0.501)
    for plane, pixels in zip(planes[1:], full[1:], strict=True):
        blocks = np.pad(pixels, [(0, 0), (0, 1), (0, 1)], "edge").reshape(3, 6, 2, 7, 2)
        np.testing.assert_allclose(plane, blocks.mean((2, 4)), atol=1)


@pytest.mark.parametrize(
    ("space", "steps", "written", "expected"),
    [
        ("mono", "add 200", "mono", lambda a: np.minimum(a + 200, 255)),
        ("mono10", "calc '3 * a - 500'", "mono10", lambda a: np.clip(3 * a - 500, 0, 1023)),
        ("mono12", "right_shift 4 ! astype uint8", "mono", lambda a: a >> 4),
        ("mono", "multiply 257 ! astype uint16", "mono16", lambda a: a * 257),
        ("mono16", "threshold --above 30000", "mono", lambda a: 255 * (a > 30000)),
        ("422", "threshold --above 100", "mono", lambda a: 255 * (a[..., 0] > 100)),
        ("420", "select --c 0", "mono", lambda a: a[..., 0]),
        ("411", "select --c 2 --y 4", "mono", lambda a: a[:, 4:5, :, 2]),
        ("mono", "calc 'a - b' --b dark.png", "mono", lambda a: np.maximum(a - GREY[0], 0)),
    ],
)
def test_results_are_fitted_to_the_video(run, space, steps, written, expected):
    frames = random_frames(space)
    data = pack(frames, space)
    Path("in.y4m").write_bytes(data)
    Image.fromarray(GREY[0]).save("dark.png")
    streamed = run(f"read - ! {steps} ! write -", data)
    words, [plane] = unpack(streamed)
    assert f"C{written}" in words
    assert ("XCOLORRANGE=FULL" in words) == ("threshold" in steps)
    np.testing.assert_array_equal(plane, expected(as_image(frames, space).astype(int)))
    assert run(f"read in.y4m ! {steps} ! write -") == streamed


def test_each_frame_has_its_own_threshold_and_line(run):
    frames = [GREY[0] // 4, GREY[1], GREY[2] // 2]
    printed = run("read - ! otsu ! threshold --above otsu ! write out.y4m", pack(frames))
    levels = [vm.otsu(frame) for frame in frames]
    assert list(map(float, printed.split())) == levels
    masks = np.array(frames) > np.reshape(levels, (3, 1, 1))
    np.testing.assert_array_equal(unpack(Path("out.y4m").read_bytes())[1][0], 255 * masks)

    printed = run("read - ! statistics", pack(frames)).decode()
    names, *rows = (line.split("\t") for line in printed.splitlines())
    assert [float(row[names.index("mean")]) for row in rows] == [f.mean() for f in frames]


def test_options_of_read(run):
    physical = run("read - --spacing 0.5um ! dilate --radius 1um ! write -", pack(GREY))
    assert_same_bits(unpack(physical)[1][0], ndimage.maximum_filter(GREY, (1, 5, 5)))


def test_frames_keep_their_parameters(run):
    data = pack(GREY, tags="Im", marker="FRAME Itpp XNUMBER={}")
    assert run("read - ! write -", data) == data
    Path("in.y4m").write_bytes(data)
    assert run("read in.y4m ! write -") == pack(GREY, tags="I?")


def test_a_header_needs_only_a_size(run):
    frames = random_frames("420")
    data = b"YUV4MPEG2 H9 W13\n" + pack(frames, "420").split(b"\n", 1)[1]
    assert run("read - ! write -", data) == data
    assert run("read - ! write -", b"YUV4MPEG2 H9 W13\n") == b"YUV4MPEG2 H9 W13\n"


def test_other_files_have_red_green_and_blue(run):
    rgb = noise((9, 13, 3), "uint8")
    Image.fromarray(rgb).save("in.png")
    run("read in.png ! write in.y4m")
    words, planes = unpack(Path("in.y4m").read_bytes())
    assert {"C444", "XCOLORRANGE=LIMITED"} <= set(words)
    np.testing.assert_allclose(np.stack(planes, -1)[0], color.rgb2ycbcr(rgb), atol=0.501)
    run("read in.y4m ! write out.png")
    np.testing.assert_allclose(np.asarray(Image.open("out.png"), int), rgb, atol=2)

    data = Path("in.y4m").read_bytes()
    assert not np.any(unpack(run("read - ! not_equal in.png ! write -", data))[1])
    _, halved = unpack(run("read - ! to_rgb ! divide 2 ! write -", data))
    np.testing.assert_allclose(np.stack(halved, -1)[0], color.rgb2ycbcr(rgb / 510), atol=1.5)


def test_colours_in_full_range_and_at_other_depths():
    rgb = noise((9, 13, 4), "uint8")
    image = vm.asimage(rgb, axes="yxc")
    ycbcr = np.asarray(vm.to_ycbcr(image, full_range=True), int)
    np.testing.assert_allclose(
        ycbcr[..., :3], Image.fromarray(rgb[..., :3]).convert("YCbCr"), atol=1
    )
    np.testing.assert_array_equal(ycbcr[..., 3], rgb[..., 3])
    deep = vm.to_ycbcr(image[..., :3] * (1023 / 255), depth=10)
    np.testing.assert_allclose(deep, 4 * color.rgb2ycbcr(rgb[..., :3]), atol=0.01)
    np.testing.assert_allclose(vm.to_rgb(deep, depth=10), rgb[..., :3] * (1023 / 255), atol=0.01)
    with pytest.raises(ValueError, match="3 or 4 channels"):
        vm.to_rgb(rgb)


def test_stacks_and_videos_become_each_other(run):
    stack = noise((4, 9, 13), "uint16")
    vm.write(stack, "stack.nii")
    words, [frames] = unpack(run("read stack.nii ! gaussian --sigma 1 --axes yx ! write -"))
    assert {"Cmono16", "F25:1"} <= set(words)
    np.testing.assert_allclose(frames, smooth(stack, 1), atol=0.52)

    Path("in.y4m").write_bytes(pack(stack, "mono16", "F30000:1001"))
    run("read in.y4m ! dilate --axes t --radius 1 ! write movie.nii")
    assert nib.load("movie.nii").header.get_zooms()[3] == pytest.approx(1001 / 30000)
    words, [frames] = unpack(run("read movie.nii ! write -"))
    assert "F30000:1001" in words
    assert_same_bits(frames, ndimage.maximum_filter(stack, (3, 1, 1)))

    vm.write(stack / 2, "floats.nii")
    assert "astype" in run("read floats.nii ! write -", fails=True)[1]


def test_the_library_writes_values_as_they_are(tmp_path):
    path, colour = tmp_path / "out.y4m", noise((2, 9, 13, 3), "uint16")
    vm.write(vm.asimage(colour, axes="tyxc"), path)
    assert_same_bits(np.stack(unpack(path.read_bytes())[1], -1), colour)
    vm.write(GREY > 99, path)
    np.testing.assert_array_equal(unpack(path.read_bytes())[1][0], 255 * (GREY > 99))
    with pytest.raises(TypeError, match="astype"):
        vm.write(GREY / 2, path)
    with pytest.raises(ValueError, match="along t or z"):
        vm.write(vm.asimage(colour, axes="tzyx"), path)


def test_frames_that_come_in_parts(run):
    Path("in.y4m").write_bytes(pack(random_frames("420", 2, 301, 403), "420"))
    pipeline = "read in.y4m ! gaussian --sigma 1 ! write -"
    assert run(f"--memory 500kB {pipeline}") == run(pipeline)


def test_named_pipes(start):
    os.mkfifo("in.y4m")
    os.mkfifo("out")
    process = start("read in.y4m ! invert ! write out ! otsu")
    Path("in.y4m").write_bytes(pack(GREY))
    assert Path("out").read_bytes() == pack(~GREY)
    assert len(process.communicate(timeout=60)[0].split()) == 3
    assert process.returncode == 0


def exchange(process, sent, expected):
    process.stdin.write(sent)
    process.stdin.flush()
    assert process.stdout.read(len(expected)) == expected


def test_a_frame_comes_out_before_the_next_goes_in(start):
    process = start("read - ! invert ! write -")
    exchange(process, pack(GREY[:1]), pack(~GREY[:1]))
    exchange(process, b"FRAME\n" + GREY[1].tobytes() + b"FRA", b"FRAME\n" + (~GREY[1]).tobytes())
    process.send_signal(signal.SIGINT)
    assert (process.wait(60), process.stderr.read()) == (-signal.SIGINT, b"")


def test_a_closed_output_ends_the_program_quietly(start):
    process = start("read - ! write -")
    exchange(process, pack(GREY), pack(GREY))
    process.stdout.close()
    process.stdin.write(b"FRAME\n" + GREY[0].tobytes())
    process.stdin.flush()
    assert (process.wait(60), process.stderr.read()) == (-signal.SIGPIPE, b"")


def test_a_failed_write_does_not_wait_for_more_input(start):
    with open("/dev/full", "wb") as full:
        process = start("read - ! write -", stdout=full)
    process.stdin.write(pack(GREY))
    process.stdin.flush()
    assert process.wait(60) == 1
    assert b"No space left" in process.stderr.read()


def test_memory_does_not_grow_with_the_stream(start):
    process = start("read - ! median ! write -", stdout=subprocess.DEVNULL)
    frame = np.zeros((512, 512), "uint8")
    process.stdin.write(pack([frame]))
    peaks = []
    for count in [50, 400]:
        for _ in range(count):
            process.stdin.write(b"FRAME\n" + frame.tobytes())
        status = Path(f"/proc/{process.pid}/status").read_text()
        peaks.append(int(re.search(r"VmHWM:\s*(\d+) kB", status)[1]) * 1024)
    assert peaks[1] - peaks[0] < 100 * frame.nbytes


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (b"FRA", "truncated: it ends within frame 4"),
        (b"FRAME\n123", "truncated: it ends within frame 4"),
        (b"FRAMES" + bytes(GREY[0].size), "frame 4 does not begin"),
    ],
)
def test_whole_frames_come_out_before_a_fault(run, tail, cause):
    output, error = run("read - ! write -", pack(GREY) + tail, fails=True)
    assert (output, cause in error) == (pack(GREY), True)
    Path("bad.y4m").write_bytes(pack(GREY) + tail)
    with pytest.raises(OSError, match=cause):
        vm.read("bad.y4m")
    run("read - ! write out.y4m", pack(GREY) + tail, fails=True)
    assert os.listdir() == ["bad.y4m"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\0\0\0 ftypisom", "-f yuv4mpegpipe"),
        (b"YUV4MPEG2 W4 H", "within the header"),
        (b"YUV4MPEG2 " + b"X" * 5000, "not YUV4MPEG2"),
        (b"YUV4MPEG2 W4\n", 'height ""'),
        (b"YUV4MPEG2 W-4 H4\n", 'width "-4"'),
        (b"YUV4MPEG2 W2000000000 H2000000000\n", "1 to 268435456 pixels"),
        (b"YUV4MPEG2 W18446744073709551617 H1\n", "1 to 268435456 pixels"),
        (b"YUV4MPEG2 W4 H4 Cmono17\n", 'colour space "mono17"'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_header(run, data, cause):
    output, error = run("read - ! write -", data, fails=True)
    assert not output
    assert re.match(f"voxmill: read: standard input .*{cause}", error), error


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("read - ! write out.nii", 'no known end.*"out.nii"'),
        ("read - ! preview out.png", "no known end"),
        ("read - ! gaussian --sigma 1 --axes t ! write -", "gaussian: .*no axis t"),
        ("read - ! select --t 0 ! write -", "select: .*no axis t"),
        ("read - ! statistics ! write -", "both video and text"),
        ("read in.y4m ! write /dev/stdout ! otsu", "both video and text"),
        ("read - ! write - ! invert ! write -", "written twice"),
        ("read - ! add in.y4m ! write -", "one picture"),
        ("read - ! write - ! median", "nothing writes or prints"),
        ("read - --spacing wide ! write -", 'spacing is "wide"'),
        ("read - ! write - --compression zstd", "compression"),
        ("read - ! write absent/out.y4m", "No such file"),
    ],
)
def test_what_a_stream_cannot_do(run, command, cause):
    Path("in.y4m").write_bytes(pack(GREY))
    output, error = run(command, pack(GREY), fails=True)
    assert re.search(cause, error), error
    assert (output, os.listdir()) == (b"", ["in.y4m"])


def test_explain_writes_no_video(run):
    printed = run("--explain read - ! gaussian --sigma 2 ! write -", pack(GREY)).decode()
    assert re.search(r"\b1 pass\b", printed), printed
    assert "FRAME" not in printed


@pytest.mark.parametrize("end", ["stdin", "stdout"])
def test_a_terminal_carries_no_video(start, end):
    ours, theirs = os.openpty()
    process = start("read - ! write -", **{end: theirs})
    _, error = process.communicate(pack(GREY) if end == "stdout" else None, timeout=60)
    assert (process.returncode, b"is a terminal" in error) == (1, True)
    os.close(ours)
    os.close(theirs)
