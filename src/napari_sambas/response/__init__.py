"""Response criteria as pure rules over sizes. Nothing here knows of images, so it loads at once."""
