import Image from "next/image";
import Link from "next/link";
import pages from "../../pages.json";

export const dynamicParams = false;

export function generateStaticParams() {
  return Object.keys(pages).map((path) => ({ path: path.split("/").filter(Boolean) }));
}

export default async function Page({ params }) {
  const { path = [] } = await params;
  const page = pages[`/${path.join("/")}`];
  return (
    <>
      <title>{page.title}</title>
      <h1>{page.title}</h1>
      {page.picture && <Image src={page.picture} alt="" width={320} height={120} />}
      <ul>{page.links.map((link) => <li key={link}><Link href={link}>{link}</Link></li>)}</ul>
      <p>{page.text}</p>
    </>
  );
}
