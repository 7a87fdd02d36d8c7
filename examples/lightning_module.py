"""The loss in a Lightning module. Run `unitax demo` first: python lightning_module.py [STEPS]"""

import sys

import lightning
import torch

import unitax


class Segmentation(lightning.LightningModule):
    def __init__(self, space):
        super().__init__()
        self.net = unitax.create_model("swiftnet_pyramid", len(space.classes), "resnet10t", False, levels=2, width=32)
        self.register_buffer("membership", space.membership)  # so that it follows the module to its device

    def training_step(self, batch):
        loss = unitax.nll_plus(self.net(batch["image"]), batch["labels"], self.membership, batch["alpha"])
        self.log("loss", loss, prog_bar=True)
        return loss

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), 2e-3)


cards = [f"runs/demo/{name}.yaml" for name in ("north", "east", "west")]
samples = unitax.Samples(cards, taxonomy="runs/demo/taxonomy.yaml", crop=96)
module = Segmentation(samples.space)
steps = int(sys.argv[1]) if sys.argv[1:] else 300
trainer = lightning.Trainer(max_steps=steps, devices=1, logger=False, enable_checkpointing=False)
trainer.fit(module, torch.utils.data.DataLoader(samples, 8, shuffle=True))

unitax.Segmenter(module.net, samples.space).save("runs/lightning")
print("Score it with: unitax evaluate runs/lightning --datasets runs/demo/fine.yaml")
