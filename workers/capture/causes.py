"""Why a stream that was reached gives no video, in the same words for every protocol."""

from http import HTTPStatus

import av

WRONG_LOGIN = "refuses the user name or password"
FORBIDDEN = "does not allow this user to watch"
NO_SUCH_PATH = "has no stream at that path"
SERVER_ERROR = "has an error of its own, or too many viewers"
NOT_VIDEO = "answers with something that is not video; check the path"
SILENT = "accepts the connection, but sends no video"
STOPPED = "stopped sending frames"

_BY_STATUS: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: WRONG_LOGIN,
    HTTPStatus.FORBIDDEN: FORBIDDEN,
    HTTPStatus.NOT_FOUND: NO_SUCH_PATH,
}
_BY_FFMPEG_ERROR: dict[type, str] = {
    av.error.HTTPUnauthorizedError: WRONG_LOGIN,
    av.error.HTTPForbiddenError: FORBIDDEN,
    av.error.HTTPNotFoundError: NO_SUCH_PATH,
    av.error.HTTPServerError: SERVER_ERROR,
    av.error.InvalidDataError: NOT_VIDEO,
    av.error.ExitError: SILENT,
}


def of_http_status(status: int) -> str:
    if status >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return SERVER_ERROR
    return _BY_STATUS.get(status, f"answers with HTTP status {status}")


def of_ffmpeg_error(error: av.FFmpegError) -> str:
    return _BY_FFMPEG_ERROR.get(type(error), f"cannot be opened: {error.strerror}")
