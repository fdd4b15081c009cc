// A video device at /dev/video-test, for one process, through LD_PRELOAD.
// MOCK_MODES lists its modes, as in "YUYV 640 480 15;MJPG 1280 480 60". It stalls after MOCK_FRAMES frames.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

#define BUFFER_BYTES (4 << 20)
#define NEXT(name) ((int (*)())dlsym(RTLD_NEXT, name))

static struct mode { unsigned format, width, height, fps; } modes[16], *current = modes;
static unsigned mode_count, buffers, frames;
static int device = -1;

static int open_device(void) {
    char name[5];
    int length;
    mode_count = 0;
    for (const char *text = getenv("MOCK_MODES"); *text; text += length + (text[length] == ';')) {
        struct mode *mode = &modes[mode_count++];
        sscanf(text, "%4s %u %u %u%n", name, &mode->width, &mode->height, &mode->fps, &length);
        mode->format = v4l2_fourcc(name[0], name[1], name[2], name[3] ? name[3] : ' ');
    }
    device = memfd_create("camera", 0);
    return ftruncate(device, 8 * BUFFER_BYTES) ? -1 : device;
}

int open(const char *path, int flags, int mode) {
    return strcmp(path, "/dev/video-test") ? NEXT("open")(path, flags, mode) : open_device();
}

int open64(const char *path, int flags, int mode) { return open(path, flags, mode); }

int close(int file) {
    if (file == device) device = -1;
    return NEXT("close")(file);
}

int select(int count, fd_set *read, fd_set *write, fd_set *failed, struct timeval *timeout) {
    if (device < 0 || count != device + 1) return NEXT("select")(count, read, write, failed, timeout);
    return sleep(timeout->tv_sec);
}

static unsigned frame_bytes(void) { return 2 * current->width * current->height; }

static int describe(struct v4l2_pix_format *picture) {
    *picture = (struct v4l2_pix_format){current->width, current->height, current->format, V4L2_FIELD_NONE,
                                        2 * current->width, frame_bytes()};
    return 0;
}

static int choose(struct v4l2_pix_format *wanted) {
    unsigned least = -1;
    for (struct mode *mode = modes; mode < modes + mode_count; mode++) {
        unsigned misfit = 100000 * (mode->format != wanted->pixelformat) + abs((int)(mode->width - wanted->width)) +
                          abs((int)(mode->height - wanted->height));
        if (misfit < least) least = misfit, current = mode;
    }
    return describe(wanted);
}

static int refuse(int cause) {
    errno = cause;
    return -1;
}

// Formats are listed once for each mode, which callers must bear.
static int list(unsigned request, void *argument) {
    struct v4l2_fmtdesc *format = argument;
    struct v4l2_frmsizeenum *size = argument;
    struct v4l2_frmivalenum *rate = argument;
    unsigned index = format->index;
    for (struct mode *mode = modes; mode < modes + mode_count; mode++) {
        if (request == VIDIOC_ENUM_FMT && !index--) {
            format->pixelformat = mode->format;
            return 0;
        }
        if (request == VIDIOC_ENUM_FRAMESIZES && size->pixel_format == mode->format && !index--) {
            size->type = V4L2_FRMSIZE_TYPE_DISCRETE;
            size->discrete = (struct v4l2_frmsize_discrete){mode->width, mode->height};
            return 0;
        }
        if (request == VIDIOC_ENUM_FRAMEINTERVALS && rate->pixel_format == mode->format &&
            rate->width == mode->width && rate->height == mode->height && !index--) {
            rate->type = V4L2_FRMIVAL_TYPE_DISCRETE;
            rate->discrete = (struct v4l2_fract){1, mode->fps};
            return 0;
        }
    }
    return refuse(EINVAL);
}

static int deliver(struct v4l2_buffer *buffer) {
    static unsigned char pixels[BUFFER_BYTES];
    struct timespec now;
    if (getenv("MOCK_FRAMES") && frames >= (unsigned)atoi(getenv("MOCK_FRAMES"))) return refuse(EAGAIN);
    usleep(1000000 / current->fps);
    for (unsigned n = 0; n < frame_bytes(); n++) pixels[n] = 40 + (n / 6 + frames) % 100;
    clock_gettime(CLOCK_MONOTONIC, &now);
    buffer->index = frames++ % buffers;
    buffer->length = buffer->bytesused = frame_bytes();
    buffer->m.offset = buffer->index * BUFFER_BYTES;
    buffer->timestamp = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return pwrite(device, pixels, frame_bytes(), buffer->m.offset) < 0;
}

int ioctl(int file, unsigned long long_request, void *argument) {
    struct v4l2_buffer *buffer = argument;
    unsigned request = long_request;
    if (file != device) return NEXT("ioctl")(file, long_request, argument);
    switch (request) {
    case VIDIOC_QUERYCAP:
        ((struct v4l2_capability *)argument)->capabilities = V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_STREAMING;
        return 0;
    case VIDIOC_ENUM_FMT: case VIDIOC_ENUM_FRAMESIZES: case VIDIOC_ENUM_FRAMEINTERVALS:
        return getenv("MOCK_UNLISTED") ? refuse(EINVAL) : list(request, argument);
    case VIDIOC_G_FMT:
        return describe(&((struct v4l2_format *)argument)->fmt.pix);
    case VIDIOC_S_FMT:
        return choose(&((struct v4l2_format *)argument)->fmt.pix);
    case VIDIOC_S_PARM: case VIDIOC_G_PARM:
        ((struct v4l2_streamparm *)argument)->parm.capture.timeperframe = (struct v4l2_fract){1, current->fps};
        return 0;
    case VIDIOC_QUERYCTRL: case VIDIOC_S_CTRL:
        return *(unsigned *)argument == V4L2_CID_ZOOM_ABSOLUTE ? 0 : refuse(EINVAL);
    case VIDIOC_REQBUFS:
        buffers = ((struct v4l2_requestbuffers *)argument)->count;
        return 0;
    case VIDIOC_QUERYBUF:
        buffer->length = frame_bytes();
        buffer->m.offset = buffer->index * BUFFER_BYTES;
        return 0;
    case VIDIOC_STREAMON: case VIDIOC_STREAMOFF: case VIDIOC_QBUF:
        return 0;
    case VIDIOC_DQBUF:
        return deliver(buffer);
    default:
        return refuse(EINVAL);
    }
}
