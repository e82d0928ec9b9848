"""Train Stable-Baselines3's own PPO as the listener, against the scripted speaker."""

import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

env = gymnasium.make("emcom.envs:RefGame-v0", role="listener")
model = PPO("MultiInputPolicy", env, learning_rate=3e-3, n_steps=256, ent_coef=0.1, seed=0)
model.learn(3_000)
reward, _ = evaluate_policy(model, model.get_env(), n_eval_episodes=200)
print(f"accuracy {(reward + 1) / 2:.2f}")
