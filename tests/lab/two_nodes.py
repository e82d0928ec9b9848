"""Run sweep.toml locally, on a two-node Ray cluster on loopback, and on a private Ray."""

from emcom.lab import sweep
from emcom.lab.sweeps import on_ray
from emcom.lab.sweeps.on_ray import private_ray


def answer(meanings, messages):
    return 42.0


if __name__ == "__main__":
    sweep("sweep.toml", "local", workers=1)
    with private_ray():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, include_dashboard=False, node_ip_address="127.0.0.1")
            cluster.wait_for_nodes()
            assert cluster.address.startswith("127.0.0.1:")
            sweep("sweep.toml", "cluster", backend="ray", address=cluster.address)
            for steps in (2, 4):
                raised = {"env": "RefGame-v0", "steps": steps, "scores": [answer]}
                sweep(raised, "raised", "ray", cluster.address, compiled=False)
            on_ray.SECONDS_A_TURN = 0  # The batch comes back after each validation.
            batch = {"env": "RefGame-v0", "engine": "batched", "steps": 6, "eval_every": 2}
            sweep(batch | {"seeds": 2}, "batched", "ray", cluster.address)
        finally:
            cluster.shutdown()
    sweep("sweep.toml", "private", backend="ray", workers=1)
