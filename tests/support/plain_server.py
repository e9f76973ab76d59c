"""A server that takes one step at a time and counts every token: the slow twin of the batching."""

from types import SimpleNamespace


def plain_server(step_s, users, prompt, output, step_tokens, most_running, mixed=True, rounds=10):
    """`step_s(contexts, chunks)` takes the decoding requests' lengths, and (done, new) of each prompt."""
    now_s, unsent = 0.0, users * rounds
    flying, done, token_times_s = [], [], []
    while unsent or flying:
        while unsent and len(flying) < users:
            flying.append(SimpleNamespace(sent_s=now_s, read=0, made=0))
            unsent -= 1
        admitted = flying[:most_running]
        decoding = [one for one in admitted if one.made]
        reading = [one for one in admitted if not one.made]
        if reading and not mixed:
            decoding = []
        room, chunks = step_tokens - len(decoding), []
        for one in reading:
            if new := min(prompt - one.read, room):
                chunks.append((one.read, new))
                one.read, room = one.read + new, room - new
        now_s += step_s([prompt + one.made - 1 for one in decoding], chunks)
        for one in decoding + [one for one in reading if one.read == prompt]:
            one.made += 1
            token_times_s.append(now_s)
            if one.made == 1:
                one.first_s = now_s
            one.last_s = now_s
        done += [one for one in flying if one.made == output]
        flying = [one for one in flying if one.made < output]
    return SimpleNamespace(
        first_token_s=sum(one.first_s - one.sent_s for one in done) / len(done),
        next_token_s=sum(one.last_s - one.first_s for one in done) / len(done) / (output - 1),
        tokens_per_s=len(token_times_s) / now_s,
    )
