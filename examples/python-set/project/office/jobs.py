def order(needs):
    """Return every job, each after those it needs. needs maps a job's name to a list of names."""
    done = []

    def visit(job):
        if job not in done:
            for other in needs[job]:
                visit(other)
            done.append(job)

    for job in needs:
        visit(job)
    return done
