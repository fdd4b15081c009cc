"""From a tracked outline to gait cycles."""
