"""The whole agent on a real broker, beside bare paho and a plain stack: `make bench`."""
