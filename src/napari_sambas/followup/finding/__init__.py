"""Finding an earlier lesion again: the registration, the search around its place, and the proposal."""
