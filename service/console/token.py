"""The console's token. It is kept beside the store, as secret as the store, and never logged."""

import os
import secrets

from service.config import Config
from workers.store.files import beside, open_owned


def console_token(config: Config) -> str:
    with os.fdopen(
        open_owned(config.store_path, beside(config.store_path, "console-token"), os.O_RDWR), "r+"
    ) as file:
        if not (token := file.read().strip()):
            file.write(token := secrets.token_urlsafe(24))
    return token


def console_url(config: Config) -> str:
    return f"http://127.0.0.1:{config.console_port}/?token={console_token(config)}"
