"""GStreamer's RTSP server on loopback. It runs under the system's Python, which has the bindings."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

Gst.init(None)
server, factory = (
    GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1]),
    GstRtspServer.RTSPMediaFactory(),
)
video = "video/x-raw,width=320,height=240,framerate=30/1,format=I420"
factory.set_launch(f"videotestsrc is-live=true pattern=ball ! {video} ! jpegenc ! rtpjpegpay name=pay0")
server.get_mount_points().add_factory("/camera", factory)
server.attach(None)
GLib.MainLoop().run()
