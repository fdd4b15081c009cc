"""What commands and the console can do to a site. Each operation is written once, here."""
