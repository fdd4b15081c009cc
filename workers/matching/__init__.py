"""Who a walk belongs to: the model, the matchers and the gallery. Nothing here knows of the store."""
