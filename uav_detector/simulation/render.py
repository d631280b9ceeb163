"""One camera frame of a world, and the truth about it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from uav_detector.core import boxes
from uav_detector.simulation.bodies import Part, look_of
from uav_detector.simulation.camera import Camera
from uav_detector.simulation.ground import RESOLUTION
from uav_detector.simulation.hills import Hills
from uav_detector.simulation.world import World

_OVERSAMPLING = 4
_SUBPIXEL_BITS = 4
_MESH = 8  # pixels between the lines of sight that are followed to the hills
# Corners 0 to 3 are a part's bottom and 4 to 7 its top; each face runs anticlockwise from outside.
_FACES = np.array([[0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6], [3, 0, 4, 7], [4, 5, 6, 7]])


@dataclass(frozen=True)
class View:
    """A rendered picture and every object that shows in it."""

    image: np.ndarray
    ids: np.ndarray
    labels: np.ndarray
    boxes: np.ndarray  # cut to the picture
    visible: np.ndarray  # the share of each whole box that is in the picture
    positions: np.ndarray  # (N, 3) on the ground


def render(world: World, camera: Camera, time: float, rng: np.random.Generator) -> View:
    """Draw the world at `time`; `rng` drives the blur and the sensor's noise."""
    image = _ground(world, camera)
    positions = world.positions(time)
    size = np.array(camera.size_wh)
    near = np.flatnonzero((np.abs(camera.project(positions) / size - 0.5) < 0.8).all(axis=1))
    far_first = near[np.argsort(-np.linalg.norm(positions[near] - camera.position, axis=1))]
    whole = np.zeros((len(far_first), 4), np.float32)
    for row, index in enumerate(far_first):
        whole[row] = _draw_object(image, world, camera, index, positions[index])
    cut = boxes.clip(whole, camera.size_wh)
    shown = (cut[:, 2:] >= 1).all(axis=1)
    ids = far_first[shown]
    visible = (boxes.areas(cut[shown]) / boxes.areas(whole[shown])).round(3)
    return View(_expose(image, rng), ids, world.labels[ids], cut[shown], visible, positions[ids])


def _ground(world: World, camera: Camera) -> np.ndarray:
    # Whole map repeats are taken off the camera's position: OpenCV's warp has 16-bit coordinates.
    period = len(world.ground.texture) / RESOLUTION
    east, north = camera.position[:2] // period * period
    if world.hills:
        texels = (_on_hills(world.hills, camera) - (east, north)) * RESOLUTION
        texels = cv2.resize(texels.astype(np.float32), None, fx=_MESH, fy=_MESH)
        shown = texels[_MESH : _MESH + camera.size_wh[1], _MESH : _MESH + camera.size_wh[0]]
        return cv2.remap(
            world.ground.texture,
            shown[..., 0],
            shown[..., 1],
            cv2.INTER_LINEAR,
            borderMode=cv2.BORDER_WRAP,
        )
    texel_to_ground = np.array([[1 / RESOLUTION, 0, east], [0, 1 / RESOLUTION, north], [0, 0, 1]])
    homography = camera.matrix[:, [0, 1, 3]] @ texel_to_ground
    return cv2.warpPerspective(
        world.ground.texture, homography, camera.size_wh, borderMode=cv2.BORDER_WRAP
    )


def _on_hills(hills: Hills, camera: Camera) -> np.ndarray:
    """Return the x and y seen at the centre of each mesh, with one more mesh all round."""
    u, v = np.meshgrid(
        *((np.arange(-1, side / _MESH + 1) + 0.5) * _MESH - 0.5 for side in camera.size_wh)
    )
    rays = np.stack([u, v, np.ones_like(u)], axis=-1) @ np.linalg.inv(camera.matrix[:, :3]).T
    return hills.meet(camera.position, rays)


def _corners(part: Part) -> list[tuple[float, float, float]]:
    corners = []
    for z, (dx, dy) in ((part.bottom, (0.0, 0.0)), (part.top, part.taper_xy)):
        back, front, side = part.back + dx, part.front - dx, part.width / 2 - dy
        corners += [(back, -side, z), (front, -side, z), (front, side, z), (back, side, z)]
    return corners


def _draw_object(
    image: np.ndarray, world: World, camera: Camera, index: int, position: np.ndarray
) -> np.ndarray:
    """Draw one object with its shadow, and return its whole box."""
    paint, parts = look_of(world.labels[index])
    cos, sin = np.cos(world.headings[index]), np.sin(world.headings[index])
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) * world.scales[index]
    corners = np.array([_corners(part) for part in parts]) @ turn + position
    to_sun = np.array([*-world.ground.sun_xy, 1])
    outline = camera.project(corners)
    shadow = camera.project(corners - (corners[..., 2:] - position[2]) * to_sun).reshape(-1, 2)
    points = outline.reshape(-1, 2)
    box = np.concatenate([points.min(axis=0), np.ptp(points, axis=0)])

    both = np.concatenate([points, shadow])
    low = np.maximum(np.floor(both.min(axis=0)).astype(int), 0)
    high = np.maximum(np.ceil(both.max(axis=0)).astype(int), 0)
    window = image[low[1] : high[1], low[0] : high[0]]
    if not window.size:
        return box
    fine = cv2.resize(
        window, None, fx=_OVERSAMPLING, fy=_OVERSAMPLING, interpolation=cv2.INTER_NEAREST
    )

    def fixed(xy: np.ndarray) -> np.ndarray:
        return (((xy - low) * _OVERSAMPLING - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)

    shade = np.zeros(fine.shape[:2], np.uint8)
    cv2.fillConvexPoly(shade, cv2.convexHull(fixed(shadow)), (1,), shift=_SUBPIXEL_BITS)
    cv2.copyTo(cv2.convertScaleAbs(fine, alpha=0.6), shade, fine)

    faces = corners[:, _FACES]
    normals = np.cross(faces[:, :, 1] - faces[:, :, 0], faces[:, :, 3] - faces[:, :, 0])
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    facing = (normals * (camera.position - faces[:, :, 0])).sum(axis=-1) > 0
    light = 0.62 + 0.42 * np.maximum(normals @ to_sun / np.linalg.norm(to_sun), 0)
    distances = np.linalg.norm(corners.mean(axis=1) - camera.position, axis=1)
    vertices = fixed(outline)
    for p in np.lexsort((-distances, [part.bottom for part in parts])):
        for f in np.flatnonzero(facing[p]):
            own = parts[p].roof if f == len(_FACES) - 1 else parts[p].sides
            colour = world.shades[index] * (own or paint) * light[p, f]
            cv2.fillConvexPoly(fine, vertices[p, _FACES[f]], colour.tolist(), shift=_SUBPIXEL_BITS)
    window[:] = cv2.resize(fine, window.shape[1::-1], interpolation=cv2.INTER_AREA)
    return box


def _expose(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Add the lens's blur, drawn out along the flight, and the sensor's noise."""
    blurred = cv2.GaussianBlur(image, (5, 5), rng.uniform(0.4, 0.7), sigmaY=rng.uniform(0.5, 0.9))
    noise = rng.integers(0, 9, image.shape, np.uint8)
    return cv2.addWeighted(blurred, 1, noise, 1, -4)
