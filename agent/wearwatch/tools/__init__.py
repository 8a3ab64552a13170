"""The desk-side commands. The service never imports them."""
