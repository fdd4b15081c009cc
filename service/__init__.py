"""What an operator touches."""

import gc

gc.set_threshold(20_000)  # at the usual 700, a quarter of start-up goes on searching new modules for garbage
