"""The dock's controls. Each gets the state that it shows, and signals what it cannot do itself."""
