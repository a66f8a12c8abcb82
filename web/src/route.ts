// The page and its choices live in the URL's fragment, so any view can be linked to.
import { useEffect, useState } from "preact/hooks";

export type Choices = Record<string, string | undefined>;

export interface Route {
  page: string;
  choices: Choices;
}

function current(): Route {
  const [, page = "", query] = /^#\/([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { page, choices: Object.fromEntries(new URLSearchParams(query)) };
}

export function linkTo(page: string, choices: Choices = {}): string {
  const made = Object.entries(choices).filter((pair): pair is [string, string] => !!pair[1]);
  return made.length ? `#/${page}?${new URLSearchParams(made).toString()}` : `#/${page}`;
}

/** Changes some choices of this page. An empty one is dropped. */
export function choose(changes: Choices): void {
  const { page, choices } = current();
  location.hash = linkTo(page, { ...choices, ...changes });
}

export function useRoute(): Route {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = () => setRoute(current());
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}
