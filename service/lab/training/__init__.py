"""Training a view model. Only this package needs PyTorch."""
