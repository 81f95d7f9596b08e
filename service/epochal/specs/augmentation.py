"""How training images are distorted."""

from pydantic import Field

from epochal.specs.base import Spec


class Augmentation(Spec):
    """Each image gets a fresh distortion each epoch, drawn within these bounds."""

    rotation: float = Field(0, ge=0, le=180)
    """Degrees, either way."""
    shear: float = Field(0, ge=0, le=60)
    """Degrees of slant, to the left or right."""
    scale: float = Field(0, ge=0, lt=1)
    """Share of the size, for each axis."""
    shift: float = Field(0, ge=0, le=1000)
    """Pixels, for each axis. The draw is rounded, so that a shift alone blurs nothing."""
    elastic: float = Field(0, ge=0, le=1000)
    """Pixels of smooth, local displacement: its standard deviation along each axis."""
    flip: bool = False
    """Mirror half of the images, left to right."""
    fade: float = Field(0, ge=0, le=1)
    """Over this last share of the epochs, all of the above weaken steadily towards none."""
