// A click shows a picture across the window. The arrow keys or the buttons go through the others, in the same place.
{
  const viewer = document.getElementById("viewer");
  const pictures = [...document.querySelectorAll(".enlarge img")];
  let shown = 0;

  const show = (index) => {
    shown = (index + pictures.length) % pictures.length;
    const { src, alt } = pictures[shown];
    const title = pictures[shown].closest(".frame").dataset.title;
    const picture = Object.assign(new Image(), { src, alt });
    viewer.querySelector("figure").replaceChildren(picture);
    viewer.querySelector("span").textContent = title ? `${title} · ${alt}` : alt;
    if (!viewer.open) viewer.showModal();
  };

  pictures.forEach((picture, index) => picture.parentElement.addEventListener("click", () => show(index)));
  viewer.addEventListener("click", ({ target }) => {
    if (target.dataset.step) show(shown + Number(target.dataset.step));
    else viewer.close();
  });
  document.addEventListener("keydown", ({ key }) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
    if (viewer.open && step) show(shown + step);
  });
}
