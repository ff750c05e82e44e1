"""Hides what people type into comments about themselves and others."""

from moim.core.privacy.masking import mask, mask_contacts

__all__ = ["mask", "mask_contacts"]
