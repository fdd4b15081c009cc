"""Turns what is said of past walks into changes to the store, once it has been weighed against the evidence.

Nothing here is ever prompted by a name that gaitid itself gave: one false name would become permanent.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from gaitid.workers.bus.events import shown_candidates
from gaitid.workers.bus.requests import (
    AddLessons,
    Discard,
    Done,
    Group,
    Groups,
    KeptWalker,
    Lesson,
    LessonKind,
    ListGroups,
    Reply,
    ReviewRequest,
    Teach,
)
from gaitid.workers.common.errors import InputError, OtherWalker
from gaitid.workers.identification.decision.identifier import Identifier
from gaitid.workers.identification.stored_gallery import templates_in
from gaitid.workers.identification.teaching.agreement import Probes, agreeing, are_alike, is_following
from gaitid.workers.identification.teaching.recent import RecentWalkers
from gaitid.workers.identification.teaching.review import Review
from gaitid.workers.identification.teaching.vouching import Vouch
from gaitid.workers.matching.redundancy import most_redundant
from gaitid.workers.matching.templater import Templater
from gaitid.workers.matching.templates import decoded, encoded
from gaitid.workers.store.tables import Tables
from gaitid.workers.store.walks import MAX_WALKS_PER_PERSON
from gaitid.workers.store.writer import Writer

MAX_TRACKS = 50  # in one request
MAX_TAUGHT_WALKS = 60  # of one person, which leaves room to enrol more
MAX_COUNTER_EXAMPLES = 30
_SUGGESTIONS = 3
_PLAUSIBLE_Z = 1.65  # which one stranger in twenty reaches
_SIGHTING_STRANGER_RATE = 0.01  # a sighting is added at once only if so few strangers would do as well
_RIVAL_LEAD_Z = 1.5  # one person's walks in other clothes seldom trail the best of the others by so much

_FOLLOWS_WITHIN_S = 30.0
_MAX_WEIGHED_WALKERS = 8  # who came before a sighting's walker, and whose sightings wait

_TOO_WEAK = "the walker looks no more like them than a stranger might"
_FOLLOWS = "the walker came just after one who looks more like them"


class Teacher:
    def __init__(
        self,
        store: Writer,
        templater: Templater,
        recent: RecentWalkers,
        review: Review,
        identifier: Identifier,
    ) -> None:
        self._store, self._templater, self._identifier = store, templater, identifier
        self._recent, self._review = recent, review

    def current_id(self, name: str, or_external_id: bool = False) -> str:
        with self._store.transaction() as tables:
            person = tables.people.known_as(name) if or_external_id else tables.people.named(name)
        if person.has_expired:
            raise InputError(f"{person.name}'s enrolment has expired; renew it first")
        return person.uid

    def lessons_of(self, request: Teach) -> AddLessons:
        if not 0 < len(request.tracks) <= MAX_TRACKS:
            raise InputError(f"a lesson takes 1 to {MAX_TRACKS} tracks")
        person_id = None if request.is_new else self.current_id(request.person)
        with self._store.transaction() as tables:
            found = [self._find(tables, prefix, needs_walks=not request.is_not) for prefix in request.tracks]
        walkers = list({each.track: each for each in found}.values())
        probes = list(map(self._probes_of, walkers))
        if not (request.is_not or request.is_sure):
            self._refuse_contradiction(person_id, probes)
        change = self._change(request.actor, person_id, "not" if request.is_not else "is", walkers, probes)
        change.new_name, change.keeps_people = request.person, request.keeps_people
        return change

    def lesson_from(self, actor: str, person_id: str, walker: KeptWalker) -> AddLessons:
        """Of a sighting. It waits unless the walk bears it out, and if that walker was taught as somebody else."""
        with self._store.transaction() as tables:
            earlier = tables.lessons.on_tracks([walker.track])
        if any((each.person_id, each.kind) == (person_id, "not") for each in earlier):
            raise InputError("that walker has been marked as not this person")
        probes = [self._probes_of(walker)]
        taught_as, walkers = next((each.person_id for each in earlier if each.kind == "is"), None), [walker]
        if taught_as:
            doubt = None if taught_as == person_id else "that walker has already been taught as somebody else"
        else:
            doubt = self._doubt(person_id, probes[0])
        if not taught_as and doubt in (None, _TOO_WEAK) and self._follows_them(person_id, walker, probes[0]):
            doubt = _FOLLOWS
        if doubt == _TOO_WEAK and (agreed := self._agreeing(person_id, walker, probes[0])):
            doubt, walkers, probes = None, [*agreed, walker], [*map(self._probes_of, agreed), *probes]
        if not doubt:
            return self._change(actor, person_id, "is", walkers, probes)
        self._recent.hold(walker)
        return AddLessons(actor, person_id, "waiting", [Lesson(walker.track, walker.zone)], "", doubt=doubt)

    def linked_lessons(self, vouch: Vouch, walkers: list[KeptWalker]) -> AddLessons | None:
        """Nobody has looked at these. So any of which something else is said, or suspected, is left out."""
        with self._store.transaction() as tables:
            known = {each.track for each in tables.lessons.on_tracks(each.track for each in walkers)}
            if all(each.has_expired for each in tables.people.with_uids([vouch.person_id])):
                return None
        probes = {each.track: self._probes_of(each) for each in walkers if each.track not in known}
        walkers = [
            each
            for each in walkers
            if each.track in probes and self._may_be(vouch.person_id, probes[each.track])
        ]
        if not walkers:
            return None
        change = self._change(
            vouch.actor, vouch.person_id, "is", walkers, [probes[each.track] for each in walkers]
        )
        change.origin = vouch.origin
        return change

    def answer(self, request: ReviewRequest) -> Reply:
        if isinstance(request, ListGroups):
            return self._groups(request)
        with self._store.transaction() as tables:
            if not isinstance(request, Discard):
                return self._find(tables, request.track, needs_walks=True)
            tracks = [self._find(tables, prefix, needs_walks=False).track for prefix in request.tracks]
            tables.audit.note(request.actor, f"discarded {len(tracks)} walks from review")
        self._review.discard(tracks)
        self._recent.forget_walks(tracks)
        return Done()

    def tidy(self, margin_s: float) -> int:
        """Forgets what is due. Returns how many lessons still wait."""
        self._review.expire()
        with self._store.transaction() as tables:
            waiting = tables.lessons.waiting()
            self._recent.expire({each.track for each in waiting}, margin_s)
            gone = [
                each
                for each in waiting
                if not (self._recent.walker(each.track) or self._review.holds(each.track))
            ]
            for lesson in gone:
                tables.lessons.delete(lesson)
        return len(waiting) - len(gone)

    def _find(self, tables: Tables, prefix: str, needs_walks: bool) -> KeptWalker:
        end = tables.journal.end_of(prefix)
        if end is None:
            raise InputError(
                f"no track {prefix} has ended; `gaitid events --phase end` lists those that have"
            )
        walker = self._kept(end.track)
        if walker or not needs_walks:
            return walker or KeptWalker(end.track, end.zone, end.time, end.time, [])
        if end.reason:
            raise InputError(f"track {prefix} gave no walk: {end.reason}")
        rule = (
            f"review keeps them for {self._review.settings.keep}"
            if self._review.settings.keep
            else ("with review.keep unset in the config, they are kept for only a minute")
        )
        raise InputError(f"the walk of track {prefix} is no longer kept, or was too unclear to keep; {rule}")

    def _refuse_contradiction(self, person_id: str | None, walkers: Sequence[Probes]) -> None:
        """A person has looked, and clothes can hide every likeness. So only a likeness to another speaks against."""
        gallery, leads, rival = self._identifier.gallery, [], ""
        for probes in walkers:
            own, match = gallery.evidence_for(person_id, probes), gallery.match(probes, excluding=person_id)
            is_plausible = own is not None and own >= _PLAUSIBLE_Z
            if match.person and not is_plausible:
                raise OtherWalker(
                    f"nothing was taught yet: the walker looks much more like {self._name(match.person)}"
                )
            if own is not None and match.candidates:
                leads.append(0.0 if is_plausible else match.evidence - own)
                rival = match.candidates[0].person
        if person_id and leads and np.mean(leads) > _RIVAL_LEAD_Z:
            doubt = f"the walker looks less like {self._name(person_id)} than like {self._name(rival)}"
            raise OtherWalker(f"nothing was taught yet: {doubt}")

    def _may_be(self, person_id: str, probes: Probes) -> bool:
        gallery = self._identifier.gallery
        is_another = gallery.match(probes).person not in (None, person_id)
        return not (is_another or gallery.is_corrected(person_id, probes))

    def _follows_them(self, person_id: str, walker: KeptWalker, probes: Probes) -> bool:
        """Whether somebody else, who is more like that person, had just gone through."""
        near = self._recent.between(walker.zone, walker.started_s - _FOLLOWS_WITHIN_S, walker.ended_s)
        before = [each for each in near if each is not walker][-_MAX_WEIGHED_WALKERS:]
        gallery = self._identifier.gallery
        return any(is_following(gallery, person_id, probes, self._probes_of(each)) for each in before)

    def _agreeing(self, person_id: str, walker: KeptWalker, probes: Probes) -> list[KeptWalker]:
        """The walkers of earlier sightings who bear this one out. None do, if it has been seen to follow them."""
        gallery, weak = self._identifier.gallery, self._waiting(person_id, walker, _TOO_WEAK)
        followers = map(self._probes_of, self._waiting(person_id, walker, _FOLLOWS))
        if any(are_alike(gallery.model, probes, each) for each in followers):
            return []
        return [
            weak[place] for place in agreeing(gallery, person_id, probes, list(map(self._probes_of, weak)))
        ]

    def _waiting(self, person_id: str, walker: KeptWalker, doubt: str) -> list[KeptWalker]:
        """The latest earlier walkers in that one's zone whose sightings wait for this reason."""
        with self._store.transaction() as tables:
            waiting = tables.lessons.waiting()
        wanted = person_id, walker.zone, doubt
        tracks = [each.track for each in waiting if (each.person_id, each.zone, each.doubt) == wanted]
        kept = filter(None, map(self._kept, tracks[-_MAX_WEIGHED_WALKERS:]))
        return [each for each in kept if each.ended_s < walker.started_s]

    def _kept(self, track: str) -> KeptWalker | None:
        walker = self._recent.walker(track)
        return walker if walker and walker.walks else self._review.walker(track)

    def _probes_of(self, walker: KeptWalker) -> Probes:
        return list(map(self._templater.probe_of, walker.walks))

    def _name(self, person_id: str) -> str:
        with self._store.transaction() as tables:
            return tables.people.with_uid(person_id).name

    def _doubt(self, person_id: str, probes: Probes) -> str | None:
        """Nobody has looked at a walker whom another system names, so the walk must bear it out.

        A doubt is stored, and so holds no name.
        """
        gallery = self._identifier.gallery
        own, rival = gallery.evidence_for(person_id, probes), gallery.match(probes, excluding=person_id)
        stranger_rate = min(_SIGHTING_STRANGER_RATE, self._templater.settings.false_name_rate)
        if own is None or own < -ndtri(stranger_rate):
            if rival.person:
                return "the walker looks much more like another enrolled person"
            return _TOO_WEAK
        if rival.evidence > own:
            return "the walker looks more like another enrolled person"
        if gallery.is_corrected(person_id, probes):
            return "the walker looks more like one who was marked as not this person"
        return None

    def _change(
        self,
        actor: str,
        person_id: str | None,
        kind: LessonKind,
        walkers: list[KeptWalker],
        probes: list[Probes],
    ) -> AddLessons:
        lessons = [
            Lesson(
                walker.track,
                walker.zone,
                walker.walks,
                [encoded(self._templater.templates_from(each)) for each in own],
            )
            for walker, own in zip(walkers, probes, strict=True)
        ]
        change = AddLessons(actor, person_id, kind, lessons, self._templater.key)
        with self._store.transaction() as tables:
            change.redundant = self._redundant(tables, change) if person_id else []
        return change

    def _redundant(self, tables: Tables, change: AddLessons) -> list[int]:
        """Taught walks give way first. Enrolled ones do only at the limit on all of a person's walks."""
        earlier = tables.lessons.on_tracks(each.track for each in change.lessons)
        known = {
            each.track for each in earlier if (each.person_id, each.kind) == (change.person_id, change.kind)
        }
        new = [data for each in change.lessons if each.track not in known for data in each.templates]
        rows = list(
            tables.walks.templates(self._templater.key, change.person_id, of_others=change.kind == "not")
        )
        taught = [place for place, row in enumerate(rows) if row.lesson_id]
        over_taught = (
            len(taught) + len(new) - (MAX_COUNTER_EXAMPLES if change.kind == "not" else MAX_TAUGHT_WALKS)
        )
        over_all = len(rows) + len(new) - MAX_WALKS_PER_PERSON
        if not new or max(over_taught, over_all) <= 0:
            return []
        templates = [templates_in(row, tables.walks, self._templater) for row in rows] + list(
            map(decoded, new)
        )
        droppable = range(len(rows)) if over_all > max(min(over_taught, len(taught)), 0) else taught
        return [
            rows[place].walk for place in most_redundant(templates, droppable, max(over_taught, over_all))
        ]

    def _groups(self, request: ListGroups) -> Groups:
        with self._store.transaction() as tables:
            lessons, names = tables.lessons.on_tracks(self._review.unnamed()), tables.people.names()
        everybody = self._review.groups(without={each.track for each in lessons if each.kind != "not"})
        groups = []
        for walks in everybody[request.offset : request.offset + request.limit]:
            latest = self._review.walker(walks[0].track)
            probes = self._probes_of(latest) if latest else []
            nearest = self._identifier.gallery.match(probes).candidates[:_SUGGESTIONS]
            groups.append(Group(walks[:MAX_TRACKS], shown_candidates(nearest, names), len(walks)))
        return Groups(groups, len(everybody))
