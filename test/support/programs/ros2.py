"""A stand-in for Humble's `ros2 bag record`: its options, its choice of QoS and its tables."""

import argparse
import sqlite3
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import rclpy
import yaml
from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from uav_detector.ros.types import TYPES

POLICIES = {
    "history": HistoryPolicy,
    "reliability": ReliabilityPolicy,
    "durability": DurabilityPolicy,
}
TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = OFF;
CREATE TABLE topics(id INTEGER PRIMARY KEY, name, type, serialization_format, offered_qos_profiles);
CREATE TABLE messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data);
"""


def options():
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=["bag"])
    parser.add_argument("verb", choices=["record"])
    parser.add_argument("topics", nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--max-bag-duration", type=int)
    parser.add_argument("--max-cache-size", type=int)
    parser.add_argument("--qos-profile-overrides-path", type=argparse.FileType())
    parser.add_argument("--storage", choices=["sqlite3"], required=True)
    parser.add_argument("--storage-preset-profile", choices=["resilient"])
    return parser.parse_args()


def request(override, publishers):
    if override:
        return QoSProfile(**{k: POLICIES[k].get_from_short_key(v) for k, v in override.items()})
    offers, qos = [publisher.qos_profile for publisher in publishers], QoSProfile(depth=10)
    if any(offer.reliability != ReliabilityPolicy.RELIABLE for offer in offers):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos


def record(given, database):
    def write(key, data):
        database.execute("INSERT INTO messages VALUES (NULL, ?, ?, ?)", (key, time.time_ns(), data))

    overrides = yaml.safe_load(given.qos_profile_overrides_path)
    waiting = dict(enumerate(given.topics, 1))
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node("rosbag2_recorder")
    while True:
        for key, topic in list(waiting.items()):
            if publishers := node.get_publishers_info_by_topic(topic):
                kind, qos = publishers[0].topic_type, request(overrides.get(topic), publishers)
                database.execute(
                    "INSERT INTO topics VALUES (?, ?, ?, 'cdr', '')", (key, topic, kind)
                )
                node.create_subscription(TYPES[kind], topic, partial(write, key), qos, raw=True)
                del waiting[key]
        rclpy.spin_once(node, timeout_sec=0.1)


def main():
    given = options()
    given.output.mkdir(parents=True)
    path = given.output / f"{given.output.name}_0.db3"
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript(TABLES)
        with suppress(KeyboardInterrupt):
            record(given, database)
