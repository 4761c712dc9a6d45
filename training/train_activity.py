"""Train ActivityNetwork, the speech detector, on a CPU.

Usage: python -m training.train_activity DATA_DIRECTORY CHECKPOINT SECONDS
"""

import statistics
from collections import deque
from collections.abc import Sequence

import torch
from torch.nn import functional as F

from training.activity_mixing import ActivityMixer
from training.activity_network import ActivityNetwork
from training.schedule import compute_rate_factor, create_parser, iterate_steps

PEAK_LEARNING_RATE = 3e-3
REPORT_INTERVAL = 500  # steps


def main(argv: Sequence[str] | None = None) -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--batch-size", type=int, default=24)
    arguments = parser.parse_args(argv)
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # The gates' tails underflow, which is slow on a CPU.
    mixer, network = ActivityMixer(arguments.data_directory), ActivityNetwork()
    optimizer = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=0.05)
    losses: deque[float] = deque(maxlen=REPORT_INTERVAL)
    for step_index, progress in iterate_steps(arguments):
        rate_factor = compute_rate_factor(step_index, progress, 100, 0.7)
        optimizer.param_groups[0]["lr"] = PEAK_LEARNING_RATE * rate_factor
        power, labels = mixer.draw_batch(arguments.batch_size)
        loss = F.binary_cross_entropy_with_logits(network(power), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if step_index % REPORT_INTERVAL == 0:
            mean_loss = statistics.fmean(losses)
            print(f"step {step_index} progress {progress:.2f} loss {mean_loss:.3f}", flush=True)
            torch.save(network.state_dict(), arguments.checkpoint)
    torch.save(network.state_dict(), arguments.checkpoint)


if __name__ == "__main__":
    main()
