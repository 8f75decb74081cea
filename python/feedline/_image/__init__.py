"""What `feedline.image` offers, apart from the codecs."""
