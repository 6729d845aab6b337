const paths = {
  lens: "M14.5 8.5a6 6 0 1 1-12 0 6 6 0 0 1 12 0ZM13 13l4.5 4.5M6 10.5v-1.5M8.5 10.5v-4.5M11 10.5v-3",
  light:
    "M13.5 10a3.5 3.5 0 1 1-7 0 3.5 3.5 0 0 1 7 0ZM10 2v1.5M10 16.5v1.5M2 10h1.5M16.5 10h1.5M4.3 4.3l1.1 1.1M14.6 14.6l1.1 1.1M4.3 15.7l1.1-1.1M14.6 5.4l1.1-1.1",
  dark: "M16.5 12A7 7 0 0 1 8 3.5 7 7 0 1 0 16.5 12Z",
  help: "M17.5 10a7.5 7.5 0 1 1-15 0 7.5 7.5 0 0 1 15 0ZM8 8a2 2 0 1 1 3 1.7c-.7.4-1 .8-1 1.5M10 14v.1",
  note: "M17.5 10a7.5 7.5 0 1 1-15 0 7.5 7.5 0 0 1 15 0ZM10 9.5v4M10 6.5v.1",
  warning: "M10 3 2 17h16L10 3ZM10 8.5v3.5M10 14.5v.1",
  closed: "m8 5.5 4.5 4.5L8 14.5",
  open: "M5.5 8l4.5 4.5L14.5 8",
  remove: "m6 6 8 8M14 6l-8 8",
  plus: "M10 5v10M5 10h10",
  minus: "M5 10h10",
};

export function Icon({ name }: { name: keyof typeof paths }) {
  return (
    <svg class="symbol" viewBox="0 0 20 20" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
