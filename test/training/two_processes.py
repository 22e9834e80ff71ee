"""What torchrun starts for test_training.py. The process group meets at the test's store, which is on loopback."""

import os
import sys
from pathlib import Path

import msgspec
from safetensors.torch import save_file

from training import trainer
from training.presets import Recipe

port, data, out, recipe = sys.argv[1:]
os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=port, TORCHELASTIC_USE_AGENT_STORE="True")


def noiseless(network, batch):
    """Unlike the real losses, the same for a row whichever process has it."""
    return {
        "size": sum(weights.square().mean() for weights in network.parameters())
        * batch[0][:, 0, :3].sum(1).mean()
        / 1000
    }


class Spying(trainer.Trainer):
    def _train(self, networks, dataset, group, monitor):
        super()._train(networks, dataset, group, monitor)
        save_file(networks.relation.state_dict(), self.out / f"rank{group.rank}.safetensors")
        for name, who in {"together": group, f"alone{group.rank}": trainer.ProcessGroup(group.device)}.items():
            fresh = self._networks(dataset).generator
            run = trainer.Run(self.out / f"{name}.checkpoint", dataset, who, 0)
            run.train(fresh, noiseless, self.recipe.lasting(1), None)


Spying(Path(data), Path(out), msgspec.json.decode(recipe, type=Recipe)).run("cpu")
