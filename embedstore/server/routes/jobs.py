"""Following and cancelling jobs."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel

from embedstore.server.jobs import Job
from embedstore.server.limits import MAX_WAIT_SECONDS
from embedstore.server.service import Served

router = APIRouter(prefix="/jobs", tags=["jobs"])


class Jobs(BaseModel):
    jobs: list[Job[Any]]


@router.get("")
async def list_jobs(service: Served) -> Jobs:
    """Newest first, without their results."""
    return Jobs(jobs=service.jobs.all())


@router.get("/{id}")
async def job(service: Served, id: str, wait: Annotated[float, Query(ge=0, le=MAX_WAIT_SECONDS)] = 0) -> Job[Any]:
    """Answers as soon as the job ends, or after `wait` seconds."""
    return await service.jobs.get(id, wait)


@router.delete("/{id}")
async def cancel_job(service: Served, id: str) -> Job[Any]:
    """A queued job never starts. A running one stops soon and saves nothing, if it is still `cancellable`."""
    return service.jobs.cancel(id)
