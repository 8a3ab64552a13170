"""The loop that joins MQTT, the engine, the store and systemd."""
