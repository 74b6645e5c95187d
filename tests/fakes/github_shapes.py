"""What the fake GitHub keeps, in the shapes that the API gives it, with every required member."""

SITE = "https://github.invalid"
TIME = "2027-01-01T00:00:00Z"


def links(names):
    return {f"{name}_url": f"{SITE}/{name}" for name in names.split()}


def each(names, value):
    return dict.fromkeys(names.split(), value)


def entity(kind, number):
    return {
        "id": number,
        "node_id": f"{kind}-{number}",
        "url": f"{SITE}/api/{kind}/{number}",
        "html_url": f"{SITE}/team/greeter/{kind}/{number}",
        **each("created_at updated_at", TIME),
    }


def user(login):
    return {
        **entity("user", sum(login.encode())),
        "login": login,
        "type": "User",
        "site_admin": False,
        "gravatar_id": "",
        **links(
            "avatar events followers following gists organizations received_events repos starred subscriptions"
        ),
    }


def by(thing):
    return {"user": user(thing["user"]), "author_association": "NONE"}


def repository(push=True):
    return {
        **entity("repository", 1),
        "name": "greeter",
        "full_name": "team/greeter",
        "owner": user("team"),
        "default_branch": "main",
        "pushed_at": TIME,
        "permissions": {"admin": False, "pull": True, "push": push},
        **links(
            "archive assignees blobs branches clone collaborators comments commits compare contents "
            "contributors deployments downloads events forks git git_commits git_refs git_tags hooks "
            "issue_comment issue_events issues keys labels languages merges milestones notifications pulls "
            "releases ssh stargazers statuses subscribers subscription svn tags teams trees"
        ),
        **each("description homepage language license mirror_url", None),
        **each(
            "archived disabled fork private has_discussions has_downloads has_issues has_pages "
            "has_projects has_wiki",
            False,
        ),
        **each(
            "forks forks_count network_count open_issues open_issues_count size stargazers_count "
            "subscribers_count watchers watchers_count",
            0,
        ),
    }


def label(name):
    return {
        **entity("label", sum(name.encode())),
        "name": name,
        "color": "ededed",
        "default": False,
        **each("description archived_at archived_by", None),
    }


def conversation(kind, thing):
    return {
        **entity(kind, thing["id"]),
        **by(thing),
        "number": thing["id"],
        "locked": False,
        **{name: thing[name] for name in ("title", "body", "state", "comments")},
        "labels": [label(name) for name in thing["labels"]],
        **each("assignee closed_at milestone", None),
    }


def issue(thing):
    shape = {
        **conversation("issues", thing),
        **links("comments events labels repository"),
        "id": 9000000000 + thing["id"],
        **{key: thing[key] for key in ["state_reason"] if key in thing},
    }
    return (
        {**shape, "pull_request": {**links("diff html patch"), "url": SITE}}
        if "head" in thing
        else shape
    )


def comment(thing):
    return {**entity("comment", thing["id"]), **by(thing), **links("issue"), "body": thing["body"]}


def hrefs(names):
    return {"_links": each(names, {"href": SITE})}


def pull_in_list(thing):
    def side(branch, sha):
        return {
            "label": f"team:{branch}",
            "ref": branch,
            "sha": sha,
            "repo": repository(),
            "user": user("team"),
        }

    return {
        **conversation("pull", thing),
        "head": side(thing["head"], thing["sha"]),
        "base": side(thing["base"], thing["base_sha"]),
        "auto_merge": None,
        "draft": False,
        "merge_commit_sha": thing.get("merged"),
        "merged_at": TIME if "merged" in thing else None,
        **links("comments commits diff issue patch review_comment review_comments statuses"),
        **hrefs("comments commits html issue review_comment review_comments self statuses"),
    }


def pull(thing):
    return {
        **pull_in_list(thing),
        "merged": "merged" in thing,
        "merged_by": None,
        "maintainer_can_modify": False,
        "mergeable": bool(thing["tree"]),
        "mergeable_state": thing["mergeable_state"],
        **each("additions changed_files commits deletions review_comments", 1),
    }


def review(thing):
    return {
        **entity("review", thing["id"]),
        **by(thing),
        **links("pull_request"),
        **hrefs("html pull_request"),
        "body": thing["body"],
        "state": thing["state"],
        "commit_id": thing["commit"],
    }


def line_comment(of, thing, lines):
    return {
        **entity("discussion", of["id"]),
        **by(of),
        **links("pull_request"),
        **hrefs("html pull_request self"),
        **thing,
        "pull_request_review_id": of["id"],
        **each("commit_id original_commit_id", of["commit"]),
        **each("position original_position", thing["line"]),
        "diff_hunk": "\n+".join([f"@@ -0,0 +1,{len(lines)} @@", *lines]),
    }


def progress(kind, thing):
    return {
        **entity(kind, thing["id"]),
        "status": thing["status"],
        "conclusion": thing["conclusion"],
        "head_sha": thing["sha"],
        "head_branch": None,
    }


def run(thing):
    return {
        **progress("actions/runs", thing),
        "name": f"CI {thing['workflow']}",
        "workflow_id": thing["workflow"],
        "event": "push",
        "run_number": thing["id"],
        "display_title": "CI",
        "path": ".github/workflows/ci.yml",
        "head_commit": None,
        "pull_requests": [],
        **each("repository head_repository", repository()),
        **links("artifacts cancel check_suite jobs logs rerun workflow"),
    }


def job(thing):
    return {
        **progress("job", thing),
        "name": "build",
        "run_id": thing["id"],
        "labels": [],
        **links("check_run run"),
        **each("started_at completed_at", TIME),
        **each("runner_group_id runner_group_name runner_id runner_name workflow_name", None),
    }
