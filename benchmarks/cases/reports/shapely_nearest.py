# shapely/shapely issue 1098: nearest_points, for ever
from shapely.geometry import LineString, Polygon
from shapely.ops import nearest_points

square = Polygon([(-1, -1), (-1, 1), (1, 1), (1, -1)])
line = LineString([(0, 3), (3, 0)])
while True:
    _ = nearest_points(square, line)
