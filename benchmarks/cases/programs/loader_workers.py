# A DataLoader with workers. With the argument "fault", the dataset remembers every sample in each worker.
import sys
import torch
from torch.utils.data import DataLoader, Dataset


class Noise(Dataset):
    def __init__(self):
        self.seen = []

    def __len__(self):
        return 256

    def __getitem__(self, index):
        sample = torch.randn(512)
        if "fault" in sys.argv:
            self.seen.append(sample.tolist())
        return sample


if __name__ == "__main__":
    torch.set_num_threads(1)
    model = torch.nn.Linear(512, 1)
    loader = DataLoader(Noise(), batch_size=8, num_workers=2, persistent_workers=True)
    for epoch in range(3):
        for batch in loader:
            model.zero_grad()
            model(batch).sum().backward()
