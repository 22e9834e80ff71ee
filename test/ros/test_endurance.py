"""Short runs of benchmarks/ros_soak.py and benchmarks/ros_faults.py. Each fault ends by checking a good request."""

from rog_ros.msg import Status

from benchmarks import ros_faults
from benchmarks.ros_soak import soak


def test_mixed_requests_from_four_clients_each_end_once(client):
    report = soak(client, requests=40)
    assert (report.lost, report.twice, report.unsound) == (0, 0, 0)
    assert {Status.OK, Status.CANCELED, Status.BAD_SCENE} <= set(report.codes)
    assert Status.INTERNAL not in report.codes


def test_bad_messages_are_refused_by_name_under_a_cap_on_memory(client):
    assert len(ros_faults.bad_messages(client, count=100)) == 102


def test_a_killed_client(client):
    ros_faults.killed_client(client)


def test_a_lifecycle_cycle_with_a_request_under_way(client):
    ros_faults.lifecycle_cycle(client)
