"""Running the service: its supervisor, its worker processes and its logs."""
