// Step through an episode's frames, by the slider or by a timer.
{
  const MILLISECONDS_A_TURN = 600;
  const frames = document.querySelectorAll(".frame");
  const slider = document.getElementById("moment");
  const button = document.getElementById("play");
  let timer = null;

  const show = turn => {
    slider.value = turn;
    frames.forEach((frame, place) => { frame.hidden = place !== turn; });
  };
  const pause = () => {
    clearInterval(timer);
    timer = null;
    button.textContent = "Play";
  };
  const isAtTheEnd = () => slider.valueAsNumber === frames.length - 1;

  slider.oninput = () => { pause(); show(slider.valueAsNumber); };
  button.onclick = () => {
    if (timer) return pause();
    if (isAtTheEnd()) show(0);
    button.textContent = "Pause";
    timer = setInterval(() => {
      show(slider.valueAsNumber + 1);
      if (isAtTheEnd()) pause();
    }, MILLISECONDS_A_TURN);
  };
}
