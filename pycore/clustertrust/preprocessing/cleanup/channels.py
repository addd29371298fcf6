"""The channels that clean-up can use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class CleanupChannels:
    """Names, by what they measure. A file may lack any of them."""

    is_mass: bool = False
    forward: str | None = None  # forward scatter: its area, or else what there is
    forward_height: str | None = None
    forward_width: str | None = None
    side: str | None = None
    event_length: str | None = None
    pulse_shape: tuple[str, ...] = ()  # the Gaussian parameters that a second cell raises
    dna: tuple[str, ...] = ()
    beads: tuple[str, ...] = ()
    viability: tuple[str, ...] = ()
    maybe_viability: tuple[str, ...] = ()  # a channel that may as well hold something else
    markers: tuple[str, ...] = ()

    def gated(self) -> set[str]:
        """Those that a gate's score may use."""
        single = self.forward, self.forward_height, self.forward_width, self.side, self.event_length
        several = self.pulse_shape + self.dna + self.beads + self.viability + self.maybe_viability
        return {name for name in single + several if name}
