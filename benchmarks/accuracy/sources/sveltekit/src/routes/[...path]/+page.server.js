import { error } from "@sveltejs/kit";
import pages from "../../../pages.json";

export function load({ params }) {
  return pages[`/${params.path}`] ?? error(404);
}
