"""What each kind of job does. Whatever keeps one from its end is raised."""

from contextlib import suppress
from datetime import timedelta
from threading import Event

from cadre_audit.core.errors import Gone, Refused
from cadre_audit.core.model import Place
from cadre_audit.server.accounts import Installation, TheApp
from cadre_audit.server.queue import schedule
from cadre_audit.server.queue.jobs import AuditJob, ListingJob, Priority, TakenJob
from cadre_audit.server.queue.rows import place_key
from cadre_audit.server.receiver import Receiver
from cadre_audit.server.worker.connections import Connections
from cadre_audit.server.worker.lease import Lease
from cadre_audit.server.worker.outcomes import Done
from cadre_audit.server.worker.sweeps import Sweeps
from cadre_audit.trackers.traffic import deadline

ITEM_SECONDS = 120.0
_SWEEP_SECONDS = 900.0
_SECOND_LOOK = timedelta(seconds=5)
_SOON = timedelta(seconds=2)


class Tasks:
    """Does jobs. Threads may share it."""

    def __init__(self, receiver: Receiver, stopping: Event) -> None:
        self._settings = receiver.settings
        self._queue = receiver.queue
        self._reports = receiver.reports
        self._connections = Connections(receiver)
        self._sweeps = Sweeps(receiver, self._connections, stopping)

    def do(self, lease: Lease) -> Done:
        job = lease.taken.job
        usual = ITEM_SECONDS if job.kind == "item" else _SWEEP_SECONDS
        # The time grows with each failure, so that work which is merely slow gets done.
        with deadline(usual * 2 ** min(lease.taken.failures, 3)):
            if isinstance(job, AuditJob):
                return (self._audit if job.kind == "item" else self._sweeps.do)(job, lease)
            if isinstance(job.account, Installation):
                return self._list_places(job.account, lease)
            return self._list_installations(lease)

    def _audit(self, job: AuditJob, lease: Lease) -> Done:
        try:
            plan = self._connections.auditor(job, lease).reconcile(job.subject, lease.taken.version)
        except Gone:
            return Done()
        related = (job.for_item(other) for other in plan.related)
        self._queue.request(related, lease.taken.delivery, lease.taken.priority)
        self._sweeps.request_left_behind(job, lease, [plan.report])
        self._reports.keep_live_work(job, lease.taken.at, plan.report)
        priority = Priority.LIVE if plan.not_before else Priority.ROUTINE
        report = plan.report if plan.concerns_us else None
        again = plan.report.look_again
        if _may_hide_behind_our_write(job, lease.taken):
            again = min(filter(None, (again, lease.now() + _SECOND_LOOK)))
        return Done(report, again, priority, error=plan.lacks_right)

    def _list_places(self, account: Installation, lease: Lease) -> Done:
        found = self._connections.app.places(account.number, self._connections.traffic(account))
        sweeps = [AuditJob("sweep", account, place) for place in self._as_listed(account, found)]
        # Ours first, and then the rest, which another receiver on this database may list.
        ours = [job for job in sweeps if self._settings.account_for(job.place, account.number)]
        for wanted in (ours, sweeps):
            self._queue.adopt(wanted, lease.taken.delivery)
        is_tidy = self._queue.drop(account, keep=[ListingJob(account), *sweeps])
        return _again(lease, is_tidy)

    def _as_listed(self, account: Installation, found: list[Place]) -> list[Place]:
        """Gives an installation's repositories the names that they have among the targets."""
        places = {place_key(place): place for place in found}
        owners = {place_key(place.owner) for place in found}
        for key, listed in self._settings.targets.items():
            if key in places:
                places[key] = listed
            elif place_key(listed.owner) in owners:
                with suppress(Refused):  # it was not renamed, or is another installation's
                    sweep = AuditJob("sweep", account, listed)
                    _, present = self._connections.github(sweep).identify()
                    if place_key(present) in places.keys() - self._settings.targets.keys():
                        places[place_key(present)] = listed
        return list(places.values())

    def _list_installations(self, lease: Lease) -> Done:
        # Taken first, so that an installation which arrives meanwhile is not thought gone.
        known = {each for each in self._queue.accounts() if isinstance(each, Installation)}
        traffic = self._connections.traffic(TheApp())
        found = set(map(Installation, self._connections.app.installations(traffic)))
        self._queue.adopt(map(ListingJob, found), lease.taken.delivery)
        dropped = [self._queue.drop(account) for account in known - found]
        return _again(lease, all(dropped))


def _may_hide_behind_our_write(job: AuditJob, taken: TakenJob) -> bool:
    """Whether the event is as old as the audit before, so that a lagging read would look current.

    GitHub's version is a time in whole seconds, which that audit's writes may share with the event.
    """
    if job.place.tracker != "github" or taken.priority is not Priority.LIVE:
        return False
    return 0 < taken.version <= (taken.audited or 0)


def _again(lease: Lease, is_tidy: bool) -> Done:
    """Schedules the next listing: soon, if a running job kept a removed place in the queue."""
    in_its_round = schedule.next_round(lease.taken.job, lease.now(), schedule.ROUND)
    return Done(again=in_its_round if is_tidy else lease.now() + _SOON)
