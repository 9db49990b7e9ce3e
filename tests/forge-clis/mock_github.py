"""GitHub's REST and GraphQL interfaces, as far as the tool and `gh` use them."""

import re
from typing import Any

import mock_graphql
from mock_graphql import Refusal, connection
from mock_state import ME, Failure, Json, State, is_bot, is_member


def serve(state: State, host: str, method: str, path: str, query: Json, body: Json) -> Any:
    site = "https://" + host.removeprefix("api.")
    path = path.removeprefix("api/v3").removeprefix("api/").strip("/")
    if path == "graphql":
        return mock_graphql.answer(body, root(state, site))
    if path in ("", "user"):
        return {"login": ME}
    found = re.fullmatch(r"repos/([^/]+/[^/]+)/(.*)", path)
    if not found:
        raise Failure(404, "Not Found")
    match method, *found[2].split("/"):
        case "GET", "pulls", number:
            return rest_pull(state, f"{site}/{found[1]}", state.find("pulls", number))
        case "PATCH", "pulls", number:
            pull = state.find("pulls", number)
            pull.update(body)
            return rest_pull(state, f"{site}/{found[1]}", pull)
        case "GET", "pulls", number, "reviews":
            reviews = state.find("pulls", number)["reviews"]
            return [rest_comment(it) | {"submitted_at": it["at"], "state": it["state"]} for it in reviews]
        case "POST", "pulls", number, "reviews":
            return add_review(state, state.find("pulls", number), body)
        case "GET", "pulls", number, "comments":
            threads = state.find("pulls", number)["threads"]
            place = ("path", "line")
            return [rest_comment(c) | {key: t.get(key) for key in place} for t in threads for c in t["comments"]]
        case _, "issues", number, "comments":
            is_pull = any(pull["number"] == int(number) for pull in state.data["pulls"])
            comments = state.find("pulls" if is_pull else "issues", number)["comments"]
            if method == "POST":
                return rest_comment(state.add(comments, {"author": ME, "body": body["body"]}))
            return [rest_comment(comment) for comment in comments]
        case "GET", "actions", "jobs", job, "logs":
            check = state.within("checks", job)
            if "log" not in check:
                raise Failure(410, "Gone")
            return check["log"]
    raise Failure(404, "Not Found")


def add_review(state: State, pull: Json, review: Json) -> Json:
    comments = review.get("comments", [])
    if not all(state.is_in_diff(pull, comment["path"], comment["line"]) for comment in comments):
        raise Failure(422, "Line could not be resolved")
    for comment in comments:
        said = [{"author": ME, "body": comment["body"]}]
        state.add(pull["threads"], {"path": comment["path"], "line": comment["line"], "comments": said})
    return rest_comment(state.add(pull["reviews"], {"author": ME, "body": review.get("body", ""), "state": "COMMENTED"}))


def association(comment: Json) -> str:
    return "MEMBER" if is_member(comment["author"]) else "NONE"


def kind_of(comment: Json) -> str:
    return "Bot" if is_bot(comment["author"]) else "User"


def rest_comment(comment: Json) -> Json:
    return {
        "id": comment["id"],
        "user": {"login": comment["author"], "type": kind_of(comment)},
        "author_association": association(comment),
        "body": comment["body"],
        "created_at": comment["at"],
    }


def rest_pull(state: State, project: str, pull: Json) -> Json:
    def end(branch: str, owner: str) -> Json:
        return {"ref": branch, "sha": state.commit(branch), "repo": {"full_name": f"{owner}/shop"}}

    return {key: pull[key] for key in ("number", "title", "body", "draft")} | {
        "html_url": f"{project}/pull/{pull['number']}",
        "state": "open" if pull["state"] == "open" else "closed",
        "merged": pull["state"] == "merged",
        "user": {"login": pull.get("author", ME)},
        "head": end(pull["head"], pull["owner"]),
        "base": end(pull["base"], "acme"),
    }


def root(state: State, site: str) -> Json:
    def numbered(project: str, number: int, *kinds: str) -> Json:
        for kind in kinds:
            for item in state.data[kind]:
                if item["number"] == number:
                    return (pull_node if kind == "pulls" else issue_node)(state, project, item)
        raise Refusal(f"Could not resolve to an issue or pull request with the number of {number}.")

    def repository(owner: str, name: str) -> Json:
        project = f"{site}/{owner}/{name}"

        def pull_requests(headRefName: str | None = None, states: Any = None, **page: Any) -> Any:
            pulls = [it for it in state.data["pulls"] if headRefName in (None, it["head"])]
            pulls = [it for it in pulls if not states or it["state"].upper() in states]
            return connection([pull_node(state, project, it) for it in pulls], 100)(**page)

        return dict.fromkeys(["hasIssuesEnabled", "hasWikiEnabled", "mergeCommitAllowed"], True) | {
            "rebaseMergeAllowed": True,
            "squashMergeAllowed": True,
            "id": project,
            "databaseId": 1,
            "name": name,
            "owner": {"login": owner},
            "sshUrl": "",
            "description": "",
            "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
            "parent": None,
            "pullRequests": pull_requests,
            "pullRequest": lambda number: numbered(project, number, "pulls"),
            "issueOrPullRequest": lambda number: numbered(project, number, "issues", "pulls"),
        }

    def create(input: Json) -> Json:
        owner, _, head = input["headRefName"].rpartition(":")
        pull = {key: input.get(key) for key in ("title", "body", "draft")}
        pull |= {"base": input["baseRefName"], "head": head, "owner": owner or "acme"}
        return {"pullRequest": pull_node(state, input["repositoryId"], state.open(pull))}

    def reply(input: Json) -> Json:
        thread = state.within("threads", input["pullRequestReviewThreadId"])
        return {"comment": comment_node(state.add(thread["comments"], {"author": ME, "body": input["body"]}))}

    def resolve(input: Json) -> Json:
        thread = state.within("threads", input["threadId"])
        thread["resolved"] = True
        return {"thread": thread_node(thread)}

    return {
        "viewer": {"login": ME},
        "repository": repository,
        "node": lambda id: numbered(site, int(id[1:]), "issues", "pulls"),
        "createPullRequest": create,
        "addPullRequestReviewThreadReply": reply,
        "resolveReviewThread": resolve,
    }


def comment_node(comment: Json) -> Json:
    author = {"__typename": kind_of(comment), "login": comment["author"], "id": "U", "name": ""}
    return {
        "id": str(comment["id"]),
        "author": author,
        "authorAssociation": association(comment),
        "body": comment["body"],
        "createdAt": comment["at"],
        "state": comment.get("state"),
        "viewerDidAuthor": comment["author"] == ME,
        "includesCreatedEdit": False,
        "isMinimized": comment.get("hidden", False),
        "minimizedReason": "",
        "reactionGroups": [],
        "url": "",
    }


def thread_node(thread: Json) -> Json:
    return {
        "id": str(thread["id"]),
        "isResolved": thread.get("resolved", False),
        "path": thread.get("path"),
        "line": thread.get("line"),
        "comments": connection([comment_node(comment) for comment in thread["comments"]], 100),
    }


def check_node(check: Json) -> Json:
    return {
        "__typename": "CheckRun",
        "databaseId": check["id"],
        "name": check["name"],
        "conclusion": {"pass": "SUCCESS", "fail": "FAILURE", "pending": None}[check["result"]],
        "detailsUrl": f"https://ci.example/{check['id']}",
        "summary": None,
        "checkSuite": {"app": {"slug": "github-actions"}},
    }


def issue_node(state: State, project: str, issue: Json) -> Json:
    return {
        "__typename": "Issue",
        "id": f"I{issue['number']}",
        "number": issue["number"],
        "title": issue["title"],
        "body": issue["body"],
        "state": issue.get("state", "open").upper(),
        "url": f"{project}/issues/{issue['number']}",
        "author": {"__typename": "User", "login": issue.get("author", ME), "id": "U", "name": ""},
        "comments": connection([comment_node(comment) for comment in issue["comments"]], state.page),
    }


def pull_node(state: State, project: str, pull: Json) -> Json:
    checks = [check_node(check) for check in pull["checks"]]
    rollup = {"contexts": connection(checks, state.page)} if checks else None
    opinions = {it["author"]: comment_node(it) for it in pull["reviews"] if it["state"] != "COMMENTED"}
    return issue_node(state, project, pull) | {
        "__typename": "PullRequest",
        "url": f"{project}/pull/{pull['number']}",
        "baseRefName": pull["base"],
        "baseRefOid": lambda: state.commit(pull["base"]),
        "headRefName": pull["head"],
        "headRefOid": lambda: state.commit(pull["head"]),
        "isDraft": bool(pull["draft"]),
        "isCrossRepository": pull["owner"] != "acme",
        "headRepositoryOwner": {"__typename": "User", "id": "U", "login": pull["owner"], "name": ""},
        "mergeable": "CONFLICTING" if pull["conflicts"] else "MERGEABLE",
        "reviews": connection([comment_node(review) for review in pull["reviews"]], state.page),
        "latestOpinionatedReviews": connection(list(opinions.values()), 100),
        "reviewThreads": connection([thread_node(thread) for thread in pull["threads"]], state.page),
        "commits": connection([{"commit": {"statusCheckRollup": rollup}}], 100),
    }
