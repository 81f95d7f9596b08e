"""Limits on what users may ask for."""

from pydantic import BaseModel, PositiveInt

from epochal.errors import EpochalError, Invalid

MB = 1_000_000


class Limits(BaseModel):
    """Each field is set by the variable of its name: `max_epochs` by `EPOCHAL_MAX_EPOCHS`."""

    max_spec_bytes: PositiveInt = 1 * MB
    max_body_bytes: PositiveInt = 128 * MB
    max_upload_bytes: PositiveInt = 1_000 * MB
    max_nesting: PositiveInt = 16
    max_columns: PositiveInt = 10_000
    max_image_pixels: PositiveInt = 64_000_000
    max_request_rows: PositiveInt = 100_000
    max_explained_cells: PositiveInt = 250_000
    max_parameters: PositiveInt = 50_000_000
    max_job_memory_bytes: PositiveInt = 8_000 * MB
    max_epochs: PositiveInt = 1_000_000
    max_threads: PositiveInt = 64
    max_trials: PositiveInt = 1_000
    max_queued_jobs: PositiveInt = 10_000
    max_waiting_clients: PositiveInt = 10_000
    max_spooled_bytes: PositiveInt = 8_000 * MB

    def check(self, name: str, amount: int, what: str, error: type[EpochalError] = Invalid) -> None:
        """Refuse `amount` of `what` if it is past the limit called `name`."""
        limit = getattr(self, name)
        if amount > limit:
            raise error(
                f"{what}: {amount:,} is over the limit {name} of {limit:,}. "
                f"Ask for less, or raise EPOCHAL_{name.upper()} on the server."
            )
