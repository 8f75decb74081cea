"""`executors.Ray`, on a cluster of two nodes, and on one that Feedline starts."""

import sys

import pytest
from executor_suite import ExecutorSuite, in_python, is_gone, on
from loopback import ray_environment

import feedline as tf

pytestmark = pytest.mark.xdist_group("ray")


@pytest.fixture(scope="module")
def cluster():
    assert "ray" not in sys.modules, "it reads its settings on import"
    with ray_environment() as (settings, _), pytest.MonkeyPatch.context() as patch:
        for name, value in settings.items():
            patch.setenv(name, value)
        import ray
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 2, "object_store_memory": 200 << 20, "node_ip_address": "127.0.0.1"}
        nodes = Cluster(True, head_node_args=node | {"include_dashboard": False})
        try:
            second = nodes.add_node(**node)
            ray.init(nodes.address, _node_ip_address="127.0.0.1")
            yield nodes, second
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.mark.usefixtures("cluster")
class TestRay(ExecutorSuite):
    executor = tf.executors.Ray


def test_work_moves_off_a_node_that_is_lost(cluster):
    def node_and_number(i):
        import time

        import ray

        time.sleep(0.005)
        return f"{ray.get_runtime_context().get_node_id()} {i}"

    nodes, second = cluster
    dataset = in_python(tf.data.Dataset.range(10**6), node_and_number, tf.string)
    iterator = on(tf.executors.Ray(3), dataset).as_numpy_iterator()
    got = []
    while len({node for node, _ in got}) < 2:
        got.append(next(iterator).split())
    nodes.remove_node(second, allow_graceful=False)
    got += [next(iterator).split() for _ in range(300)]
    assert [int(number) for _, number in got] == list(range(len(got)))


def test_a_local_cluster_is_quiet_and_ends_with_the_script(scripts):
    code = """
        import psutil
        options = tf.data.Options()
        options.executor = tf.executors.Ray(2)
        offset = 5
        closure = lambda i: tf.numpy_function(lambda i: i + offset, [i], tf.int64)
        iterator = iter(Dataset.counter().map(closure, 2).with_options(options))
        print([int(next(iterator)) for _ in range(3)])
        print(*(child.pid for child in psutil.Process().children(recursive=True)))
    """
    with ray_environment() as (settings, reports):
        numbers, pids = scripts.quiet(code, timeout=120, **settings).splitlines()
    assert (numbers, reports) == ("[5, 6, 7]", [])
    assert all(is_gone(int(pid)) for pid in pids.split())
