# shapely/shapely issue 1438: buffer(), in a loop inside a loop
import psutil
from shapely.geometry import Point


def _main():
    for n in range(10001):
        for _ in range(10):
            Point(n, n, n).buffer(0.5)
        if n % 1000 == 0:
            print(n, psutil.Process().memory_info().rss)


if __name__ == "__main__":
    _main()
