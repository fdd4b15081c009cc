"""MQTT and webhooks: subscribers like any other, each with its own place in the journal."""
