import Link from "next/link";
import menu from "../menu.json";
import "../site.css";

export default function Layout({ children }) {
  return (
    <html lang="en">
      <body>
        <nav>
          <img src="/logo.png" alt="" width="48" height="48" />
          {menu.map((path) => <Link key={path} href={path}>{path}</Link>)}
        </nav>
        <main>{children}</main>
      </body>
    </html>
  );
}
