"""GitLab's REST interface, as far as the tool and `glab` use it."""

import re
from typing import Any
from urllib.parse import unquote

from mock_state import ME, Failure, Json, State, is_bot, is_member

PROJECTS = {"acme": 1, "me": 2}
STATUS = {"pass": "success", "fail": "failed", "pending": "running"}


def serve(state: State, host: str, method: str, path: str, query: Json, body: Json) -> Any:
    parts = [unquote(part) for part in path.removeprefix("api/v4/").split("/")]
    if parts == ["user"]:
        return {"id": 1, "username": ME}
    if parts[0] != "projects":
        raise Failure(404, "404 Not Found")
    site, owner = f"https://{host}/acme/shop/-", parts[1].split("/")[0]
    match method, *parts[2:]:
        case ("GET",):
            return {"id": PROJECTS[owner]}
        case "GET", "members", "all":
            name = query.get("query", ME)
            return [{"username": name, "access_level": 30}] if is_member(name) else []
        case "GET", "issues", number:
            issue = state.find("issues", number)
            address = {"iid": issue["number"], "web_url": f"{site}/issues/{number}"}
            return address | {"title": issue["title"], "description": issue["body"], "author": user(issue)}
        case "GET", "issues", number, "notes":
            notes = [note(comment, {}) for comment in state.find("issues", number)["comments"]]
            return notes if query.get("sort") == "asc" else notes[::-1]
        case "GET", "merge_requests":
            pulls = [it for it in state.data["pulls"] if it["state"] == "open"]
            return [request(state, site, it) for it in pulls if it["head"] == query["source_branch"]]
        case "POST", "merge_requests":
            return request(state, site, state.open(fields(body) | {"head": body["source_branch"], "owner": owner}))
        case "GET" | "PUT", "merge_requests", number:
            pull = state.find("pulls", number)
            pull.update(fields(body) if method == "PUT" else {})
            return request(state, site, pull)
        case _, "merge_requests", number, *rest:
            return talk(state, state.find("pulls", number), [method, *rest], body)
        case "GET", "pipelines", number, "jobs":
            return [job(check) for check in state.find("pulls", number)["checks"]]
        case "GET", "jobs", key, "trace":
            return state.within("checks", key).get("log", "")
    raise Failure(404, "404 Not Found")


def talk(state: State, pull: Json, route: list[str], body: Json) -> Any:
    said = {"author": ME, "body": body.get("body")}
    match route:
        case "GET", "discussions":
            return discussions(pull)
        case "GET", "notes":
            return [it for discussion in discussions(pull) for it in discussion["notes"]]
        case "POST", "notes":
            return note(state.add(pull["comments"], said), {})
        case "POST", "discussions":
            position = body.get("position", {})
            path, line = position.get("new_path"), position.get("new_line")
            has_commits = all(position.get(key) for key in ("base_sha", "start_sha", "head_sha"))
            if position and not (has_commits and state.is_in_diff(pull, path, line)):
                raise Failure(400, "400 Bad request - Note {:line_code=>[\"must be a valid line code\"]}")
            return {"id": str(state.add(pull["threads"], {"path": path, "line": line, "comments": [said]})["id"])}
        case "POST", "discussions", key, "notes":
            thread = state.within("threads", key)
            return note(state.add(thread["comments"], said), thread)
        case "PUT", "discussions", key:
            state.within("threads", key)["resolved"] = body["resolved"]
            return {"id": key}
    raise Failure(404, "404 Not Found")


def fields(body: Json) -> Json:
    """The title alone says whether it is a draft."""
    is_draft = bool(re.match(r"(?i)draft:|\[draft\]|\(draft\)", body["title"]))
    return {"title": body["title"], "body": body["description"], "base": body["target_branch"], "draft": is_draft}


def user(item: Json) -> Json:
    name = item.get("author", ME)
    return {"username": f"project_1_bot_{name}" if is_bot(name) else name}


def note(comment: Json, thread: Json) -> Json:
    found = {"id": comment["id"], "author": user(comment), "body": comment["body"], "created_at": comment["at"]}
    found |= {"system": comment.get("system", False), "resolvable": bool(thread)}
    if thread:
        found["resolved"] = thread.get("resolved", False)
    if thread.get("path"):
        found["position"] = {"new_path": thread["path"], "new_line": thread.get("line")}
    return found


def discussions(pull: Json) -> list[Json]:
    single = [it for it in pull["comments"] + pull["reviews"] if it["body"]]
    return [{"id": str(it["id"]), "individual_note": True, "notes": [note(it, {})]} for it in single] + [
        {"id": str(it["id"]), "individual_note": False, "notes": [note(comment, it) for comment in it["comments"]]}
        for it in pull["threads"]
    ]


def job(check: Json) -> Json:
    return {
        "id": check["id"],
        "name": check["name"],
        "status": STATUS[check["result"]],
        "allow_failure": False,
        "web_url": f"https://ci.example/{check['id']}",
    }


def request(state: State, site: str, pull: Json) -> Json:
    results = [check["result"] for check in pull["checks"]]
    worst = next((result for result in ("pending", "fail", "pass") if result in results), None)
    opinions = {it["author"]: it["state"] for it in pull["reviews"] if it["state"] != "COMMENTED"}
    head, base = state.commit(pull["head"]), state.commit(pull["base"])
    return {
        "iid": pull["number"],
        "web_url": f"{site}/merge_requests/{pull['number']}",
        "title": pull["title"],
        "description": pull["body"],
        "author": user(pull),
        "state": "opened" if pull["state"] == "open" else pull["state"],
        "draft": pull["draft"],
        "source_branch": pull["head"],
        "target_branch": pull["base"],
        "source_project_id": PROJECTS.get(pull["owner"], 3),
        "target_project_id": 1,
        "sha": head,
        "diff_refs": {"base_sha": state.git("merge-base", base, head), "start_sha": base, "head_sha": head},
        "user_notes_count": len(discussions(pull)),
        "has_conflicts": pull["conflicts"],
        "detailed_merge_status": "requested_changes" if "CHANGES_REQUESTED" in opinions.values() else "mergeable",
        "head_pipeline": worst and {"id": pull["number"], "project_id": 1, "status": STATUS[worst]},
    }
