"""The floor: paho receives each frame at QoS 1 and publishes a fixed reply. It is also the plain stack's loop."""

import select
import socket
import sys

from paho.mqtt.client import CallbackAPIVersion, Client, MQTTv5
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties


def serve(port, monitor, topic_filter, answer):
    """`answer(asset, payload)` gives the reply. The protocol and the window are the agent's."""
    client, heard = Client(CallbackAPIVersion.VERSION2, "peer", protocol=MQTTv5), 0

    def on_message(client, userdata, message):
        nonlocal heard
        heard += 1
        asset = message.topic.split("/")[1]
        client.publish(f"wearwatch/estimate/{monitor}/{asset}", answer(asset, message.payload), 0, True)

    client.on_message = on_message
    client.on_connect = lambda *_: client.subscribe(topic_filter, 1)
    client.on_subscribe = lambda *_: print("ready", flush=True)
    wishes = Properties(PacketTypes.CONNECT)
    wishes.ReceiveMaximum = 1000
    client.connect("127.0.0.1", int(port), keepalive=0, properties=wishes)
    client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    while sock := client.socket():
        select.select([sock], [sock] * client.want_write(), [])
        if client.want_write():
            client.loop_write()
        before = None
        while heard != before:
            before = heard
            client.loop_read()


if __name__ == "__main__":
    reply = b"0" * int(sys.argv[4])
    serve(*sys.argv[1:4], lambda asset, payload: reply)
